-- One row per tool and tool used next in the same turn.
select
    earlier_1,
    tool_id,
    sum(uses) as uses
from summed_successions()
where in_scope(started_at, agent, model, label_set)
group by all;
