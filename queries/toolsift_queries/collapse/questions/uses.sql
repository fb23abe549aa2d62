-- One row per agent, flow, opening tool and tool that was used.
select
    agent,
    flow,
    opener_id,
    tool_id,
    dispatcher_id,
    count(*) as uses,
    sum(calls) as calls,
    count(*) filter (where is_first_in_run) as runs,
    count(*) filter (where is_first_use) as conversations
from tool_steps
where in_scope(started_at, agent, model, environment, service_version)
group by all;
