-- Which tools were used anywhere in the store.

-- One row per called name, target, agent and project, inside and outside the window and the scope.
create or replace temp table call_groups as
select
    tool,
    tool_id,
    target_id,
    agent,
    project,
    source,
    is_sampled,
    started_at is null as is_undated,
    coalesce(in_window(started_at), false) as is_in_window,
    coalesce(in_scope(started_at, agent, model, label_set), false) as is_in_scope,
    sum(calls) as calls,
    sum(if(outcome = 'error', calls, 0)) as error_calls,
    sum(if(has_arguments, 0, calls)) as unread_calls,
    max(last_at) as last_at
from summed_calls()
left join labels using (label_set)
group by all;

-- The same by tool used. A dispatched call uses its target, and the dispatcher too.
create or replace temp view use_groups as
select
    unnest(list_distinct([tool_id, target_id])) as tool_id,
    agent,
    project,
    is_undated,
    is_in_window,
    is_in_scope,
    calls,
    last_at
from call_groups;

-- One row per tool that was used.
create or replace temp table tool_uses as
select
    tool_id,
    coalesce(sum(calls) filter (where is_in_scope), 0) as calls,
    max(last_at) as last_call_at
from use_groups
group by tool_id;
