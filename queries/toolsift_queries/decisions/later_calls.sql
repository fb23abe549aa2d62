-- One row per tool in the variable `cutoffs` that was called by name from its cutoff on.
-- A cutoff is a tool_id, a time, and an agent or NULL for any. With `with_dispatched`, dispatched calls count too.
with cutoffs as (
    select unnest(getvariable('cutoffs')::struct(tool_id varchar, agent varchar, since timestamp)[], recursive := true)
)

select
    cutoffs.tool_id,
    min(cutoffs.since) as since,
    count(*) as calls,
    count(distinct calls.conversation_id) as conversations,
    max(calls.started_at) as last_call_at,
    arg_max(calls.conversation_id, (calls.started_at, calls.conversation_id)) as conversation_id
from scoped_calls as calls
inner join cutoffs
    on
        coalesce(if(getvariable('with_dispatched'), calls.target_id, null), calls.tool_id) = cutoffs.tool_id
        and calls.started_at >= cutoffs.since
where cutoffs.agent is null or cutoffs.agent = calls.agent
group by cutoffs.tool_id
order by count(*) desc, cutoffs.tool_id asc;
