-- One row per conversation that has the problem in the variable `problem_key`, timed by its first bad call.
create or replace temp table hurt as
select
    conversation_id,
    min(started_at) as started_at,
    min(agent) as agent,
    bool_or(not is_recovered) as is_unrecovered,
    sum(wasted_tokens) as wasted_tokens,
    sum(wasted_usd) as wasted_usd
from faults
-- The key implies the other two, which spare working out the key of every fault.
where
    pattern = getvariable('pattern') and tool_id is not distinct from getvariable('tool_id')
    and problem_key = getvariable('problem_key')
group by conversation_id;

select *  -- noqa: AM04
from hurt
order by started_at, conversation_id;
