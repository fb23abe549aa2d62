-- One row per call that its turn makes more than once, with an answer that ignores timings and request ids.
create or replace temp table repeats as
with repeated as (
    select
        turn,
        call_key,
        count(distinct answer_hash) > 1 as has_several_answers
    from steps
    where call_key is not null and answer_hash is not null
    group by turn, call_key
    having count(*) > 1
),

-- A call's own repeats are not among the changes that might have made it worth repeating.
changes as (
    select
        step,
        sum(is_change) over (partition by turn order by step)
        - sum(is_change) over (partition by turn, call_key order by step) as changes_before
    from (
        select
            step,
            turn,
            call_key,
            (may_write and outcome != 'error' and not is_fruitless or outcome = 'unknown' and may_write)::int as is_change
        from steps
        semi join repeated using (turn)
    )
),

answers as (
    select
        steps.*,
        changes.changes_before,
        case
            when not repeated.has_several_answers or texts.is_masked or texts.text is null then steps.answer_hash::text
            else md5(regexp_replace(lower(texts.text), getvariable('phrases.volatile'), '', 'g'))
        end as answer
    from steps
    inner join repeated using (turn, call_key)
    inner join changes using (step)
    inner join numbered_calls using (step)
    inner join batch_texts as texts on numbered_calls.result_hash = texts.text_hash
)

select
    answers.*,
    epoch(started_at - lag(started_at) over same_call) as seconds_since,
    lead(answer) over same_call as next_answer,
    lead(changes_before) over same_call as next_changes_before,
    lag(answer) over same_call as last_answer,
    step - lag(step) over same_call as distance,
    changes_before != lag(changes_before) over same_call as follows_change,
    -- A state that may change by itself, asked of a tool for states, or of work that the turn began or is waiting for.
    not is_write and says(concat_ws(' ', statuses, lower(left(excerpt, 200))), 'pending') and (
        says(name_words, 'polled') or changes_before > 0
        or turn in (select asks.turn from asks semi join repeated using (turn) where says(asks.said, 'asks_to_wait'))
    ) as is_poll
from answers
window same_call as (partition by turn, call_key order by step);
