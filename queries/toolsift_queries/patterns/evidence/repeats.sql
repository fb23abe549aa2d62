-- One row per call that may be part of a repetition, with what tells two answers apart and what may have changed since.
create or replace temp table repeats as
with repeated as (
    select
        turn,
        same_call
    from steps
    where same_call is not null
    group by turn, same_call
    having count(*) > 1
),

paced as (
    select
        *,  -- noqa: AM04
        -- Calls far apart in time are polls, or separate jobs that share a conversation's id.
        coalesce(
            epoch(started_at - lag(started_at) over (partition by turn order by step)) >= threshold('poll_seconds'),
            false
        ) as follows_pause
    from steps
    semi join repeated using (turn)
),

counted as (
    select
        *,  -- noqa: AM04
        sum(follows_pause::integer) over in_turn as pauses,
        sum((outcome != 'error' and writes is not false)::integer) over in_turn as changes,
        sum((verb = 'wait' or coalesce(regexp_matches(statement, '\bsleep\b'), false))::integer) over in_turn as waits
    from paced
    window in_turn as (partition by turn order by step)
)

select
    counted.* exclude (follows_pause),  -- noqa: AM04
    case
        when
            counted.result_hash is null or not coalesce(strlen(texts.text) <= 3000, false)
            then counted.result_hash::text
        -- A write that is sent again makes a new id each time, and an error may carry one.
        when
            counted.verb = 'create' or counted.outcome = 'error'
            then regexp_replace(texts.text, '[\w-]*\d[\w-]*', '', 'g')
        else regexp_replace(lower(texts.text), getvariable('phrases')['volatile'], '', 'g')
    end as answer,
    -- Asking again is how these are used.
    coalesce(counted.verb in ('wait', 'step') or counted.writes and counted.statement ilike '% limit %', false) or (
        counted.outcome != 'error' and counted.writes is not true
        and (says(lower(left(texts.text, 300)), 'pending') or regexp_matches(counted.name_words, 'output|stdin|poll'))
    ) as is_poll
from counted
semi join repeated using (turn, same_call)
left join batch_texts as texts on counted.result_hash = texts.text_hash;
