-- A sample of the calls that worked, or were a mistake that the agent put right: a conversation's first of each tool.
-- Every tool and action gets its turn before any gets a second, so `wanted` cuts only the busiest.
-- Run after recent_calls.sql.
create or replace temp table moments as
with usable as (
    select
        conversation_id,
        call_index,
        started_at,
        null as pattern,
        tool_id,
        action
    from recent_calls
    where turn_index > 0
    union all
    select
        conversation_id,
        call_index,
        started_at,
        pattern,
        coalesce(intended_tool_id, tool_id) as tool_id,
        action
    from scoped_findings
    where pattern in ('wrong_tool', 'bad_argument') and is_recovered
),

firsts as (
    select
        conversation_id,
        pattern,
        tool_id,
        action,
        min(call_index) as call_index,
        min(started_at)::date as day
    from usable
    where call_index < getvariable('max_calls')
    group by conversation_id, pattern, tool_id, action
),

-- The earlier the call, the shorter its case. The id's hash breaks ties, and is the same in every store.
turns as (
    select
        conversation_id,
        call_index,
        row_number() over (
            partition by pattern, tool_id, action
            order by call_index asc, day desc nulls last, hash(conversation_id) asc
        ) as place
    from firsts
)

select
    conversation_id,
    call_index
from turns
where place <= getvariable('wanted')
group by conversation_id, call_index
order by min(place), conversation_id, call_index
limit getvariable('wanted');

set variable span = (
    select span_of(min(started_at), max(ended_at)) from conversation_totals
    semi join moments using (conversation_id)
);
