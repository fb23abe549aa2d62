-- The same call and the same answer, again and again in one turn, with nothing changed between.
-- Where the answers were not recorded, only a read that is repeated at once counts.
with marked as (
    select
        *,
        count(*) filter (
            distance is null or distance > if(answer = 'not recorded', 1, 10) or follows_change
            or answer != last_answer or seconds_since >= threshold('poll_seconds')
        ) over (partition by turn, call_key order by step) as run
    from repeats
),

runs as (
    select
        min(step) as step,
        list_sort(list(step)) as episode,
        count(*) as calls,
        bool_or(is_poll) as is_poll,
        bool_or(answer = 'not recorded') as lacks_answers,
        -- If the answer then changed by itself, the agent was right to keep asking.
        arg_max((next_answer != answer and next_changes_before = changes_before) is true, step) as has_paid_off
    from marked
    group by turn, call_key, run
    having count(*) >= threshold('repeats')
)

select
    runs.step,
    runs.episode,
    1 as needed,
    if(runs.lacks_answers, 'suspected', 'confirmed') as confidence,
    steps.has_worked as is_recovered,
    format('{} was called {} times with the same arguments', steps.name, runs.calls) || case
        when runs.lacks_answers then '. Its answers were not recorded.'
        when steps.excerpt is null then ', and gave the same answer each time.'
        else format(', and each time {}.', answer_of(steps.outcome, steps.excerpt))
    end as evidence,
    format(
        case
            when runs.is_poll then 'Let {} wait for the work to end, or say when to ask again.'
            when
                steps.outcome = 'error'
                then 'Have the error of {} say whether a retry can help, and what to do instead.'
            else 'Have {} say that its answer is complete and what to do next, and stop a repeat in the agent''s loop.'
        end,
        steps.name
    ) as fix
from runs
inner join steps on runs.step = steps.step
where
    runs.calls >= threshold('endless_repeats')
    or not (
        runs.has_paid_off or runs.is_poll or steps.kind = 'wait' or (steps.kind = 'step' and steps.outcome != 'error')
        or (steps.failure is not distinct from 'transient' and runs.calls < 2 * threshold('repeats'))
        -- Each batch of a large change does some of the work.
        or (steps.kind = 'rows' and steps.has_worked and regexp_matches(steps.statement, '\b(limit|top)\b'))
    )
