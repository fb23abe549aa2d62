-- A sample of the conversations whose first call worked, or was a mistake that the agent put right.
-- Every tool and action gets its turn before any gets a second, so `wanted` cuts only the busiest.
-- Run after recent_calls.sql.
create or replace temp table openings as
with firsts as (
    select
        conversation_id,
        started_at,
        null as pattern,
        tool_id,
        action
    from recent_calls
    where call_index = 0 and turn_index between 1 and getvariable('max_turns')
    union all
    select
        conversation_id,
        started_at,
        pattern,
        coalesce(intended_tool_id, tool_id) as tool_id,
        action
    from scoped_findings
    where call_index = 0 and pattern in ('wrong_tool', 'bad_argument') and is_recovered
),

-- The newest days come first. Within one, the id's hash decides, which is the same in every store.
turns as (
    select
        conversation_id,
        row_number() over (
            partition by pattern, tool_id, action order by started_at::date desc nulls last, hash(conversation_id) asc
        ) as place
    from firsts
)

select conversation_id
from turns
where place <= getvariable('wanted')
group by conversation_id
order by min(place), conversation_id
limit getvariable('wanted');

set variable span = (
    select span_of(min(started_at), max(ended_at)) from conversation_totals
    semi join openings using (conversation_id)
);
