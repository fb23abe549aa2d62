-- One row per action that was called, of a tool that is not a dispatcher.
select
    tool_id,
    action,
    count(*) as calls
from scoped_calls
where action is not null and target_id is null
group by all;
