-- One row per conversation that has the problem in the variable `problem_key`, and per other conversation of the same
-- agents. A hurt conversation is timed by its first bad call.
with hurt as (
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
    group by conversation_id
),

hurt_agents as (
    select distinct conversation_totals.agent
    from conversation_totals
    semi join hurt using (conversation_id)
)

select
    true as is_hurt,
    conversation_id,
    started_at,
    agent,
    is_unrecovered,
    wasted_tokens,
    wasted_usd
from hurt
union all
select
    false as is_hurt,
    null as conversation_id,
    others.started_at,
    null as agent,
    null as is_unrecovered,
    null as wasted_tokens,
    null as wasted_usd
from scoped_conversations as others
semi join hurt_agents on others.agent is not distinct from hurt_agents.agent
anti join hurt on others.conversation_id = hurt.conversation_id
where others.calls > 0
order by started_at, is_hurt, conversation_id;
