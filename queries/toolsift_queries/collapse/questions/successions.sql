-- One row per tool and tool used next in the same turn.
select
    earlier_1,
    tool_id,
    count(*) as uses
from tool_steps
where earlier_1 is not null and in_scope(started_at, agent, model, environment, service_version)
group by all;
