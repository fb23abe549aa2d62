-- One row per call that its turn makes more than once, with an answer that ignores timings and request ids.
create or replace temp table repeats as
with repeated as (
    select
        turn,
        call_key,
        min(answer_hash) != max(answer_hash) as has_several_answers
    from steps
    where call_key is not null and (answer_hash is not null or (has_ended and outcome = 'unknown' and not may_write))
    group by turn, call_key
    having count(*) > 1
),

busy_steps as (
    select
        step,
        turn,
        call_key,
        (may_write and not is_fruitless)::int as is_change
    from steps
    semi join repeated using (turn)
),

-- A call's own repeats are not among the changes that might have made it worth repeating.
changes as (
    select
        step,
        sum(is_change) over (partition by turn order by step)
        - sum(is_change) over (partition by turn, call_key order by step) as changes_before
    from busy_steps
),

answers as (
    select
        steps.step,
        steps.turn,
        steps.call_key,
        steps.started_at,
        changes.changes_before,
        case
            when steps.answer_hash is null then 'not recorded'
            when not repeated.has_several_answers or texts.is_masked or texts.text is null then steps.answer_hash::text
            when steps.is_fruitless then md5(stripped(stripped(lower(texts.text), 'volatile'), 'serial'))
            when steps.may_write then md5(stripped(lower(texts.text), 'volatile'))
            else md5(stripped(stripped(lower(texts.text), 'volatile'), 'code'))
        end as answer,
        -- A state that may change by itself, asked of a tool for states, or of work that the turn began or awaits.
        case
            when steps.is_write then false
            when steps.outcome = 'unknown' then says(steps.name_words, 'polled')
            when says(concat_ws(' ', steps.statuses, lower(left(steps.excerpt, 200))), 'pending')
                then says(steps.name_words, 'polled') or changes.changes_before > 0 or says(asks.said, 'asks_to_wait')
        end is true as is_poll
    from steps
    inner join repeated on steps.turn = repeated.turn and steps.call_key = repeated.call_key
    inner join changes on steps.step = changes.step
    inner join numbered_calls on steps.step = numbered_calls.step
    left join batch_texts as texts on numbered_calls.result_hash = texts.text_hash
    left join asks on steps.turn = asks.turn
)

select
    *,
    epoch(started_at - lag(started_at) over same_call) as seconds_since,
    lead(answer) over same_call as next_answer,
    lead(changes_before) over same_call as next_changes_before,
    lag(answer) over same_call as last_answer,
    step - lag(step) over same_call as distance,
    changes_before != lag(changes_before) over same_call as follows_change
from answers
window same_call as (partition by turn, call_key order by step);
