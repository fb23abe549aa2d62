-- One row per action that was called, of a tool that is not a dispatcher.
select
    tool_id,
    action,
    sum(calls) as calls
from summed_calls()
where
    action is not null and target_id is null
    and in_scope(started_at, agent, model, label_set) and passes('server', server)
group by all;
