-- One row per agent, flow, opening tool and tool that was used.
select
    agent,
    flow,
    opener_id,
    tool_id,
    dispatcher_id,
    sum(uses) as uses,
    sum(calls) as calls,
    sum(runs) as runs,
    sum(conversations) as conversations
from summed_uses()
where in_scope(started_at, agent, model, label_set)
group by all;
