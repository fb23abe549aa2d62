-- The same call and the same answer, again and again in one turn, with nothing changed between.
with marked as (
    select
        repeats.*,
        count(*) filter (
            distance is null or distance > 10 or follows_change or answer != last_answer
            or seconds_since >= threshold('poll_seconds')
        ) over (partition by turn, call_key order by step) as run
    from repeats
),

runs as (
    select
        min(step) as step,
        list(step order by step) as episode,
        count(*) as calls,
        arg_min(marked, step) as first_call,
        -- If the answer then changed by itself, the agent was right to keep asking.
        arg_max(coalesce(next_answer != answer and next_changes_before = changes_before, false), step) as has_paid_off
    from marked
    group by turn, call_key, run
    having count(*) >= threshold('repeats')
)

select
    step,
    episode,
    1 as needed,
    'confirmed' as confidence,
    first_call.has_worked as is_recovered,
    format(
        '{} was called {} times with the same arguments, and each time {}.',
        first_call.name, calls, coalesce(answer_of(first_call.outcome, first_call.excerpt), 'answered the same')
    ) as evidence,
    format(
        case
            when first_call.is_poll then 'Let {} wait for the work to end, or say when to ask again.'
            when first_call.outcome = 'error' then 'Have the error of {} say whether a retry can help, and what to do instead.'
            else 'Have {} say that its answer is complete and what to do next, and stop a repeat in the agent''s loop.'
        end,
        first_call.name
    ) as fix
from runs
where
    calls >= threshold('endless_repeats')
    or not (
        has_paid_off or first_call.is_poll or first_call.kind in ('wait', 'step')
        or (first_call.failure is not distinct from 'transient' and calls < 2 * threshold('repeats'))
        -- Each batch of a large change does some of the work.
        or (first_call.kind = 'rows' and first_call.has_worked and regexp_matches(first_call.statement, '\b(limit|top)\b'))
    )
