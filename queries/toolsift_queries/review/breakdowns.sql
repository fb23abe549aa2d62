-- One row per tool that was called, with the failures that no mistake of the agent's brought about.
-- The problems in the variable `muted` are left out.
with failures as (
    select
        tool_id,
        min(server) as server,
        count(*) as failed_calls,
        count(*) filter (cause = 'outage') as outage_calls,
        count(distinct conversation_id) as failed_conversations,
        min(started_at) as first_at,
        max(started_at) as last_at,
        list(distinct problem_id order by problem_id) as problem_ids,
        arg_min(
            { 'conversation_id': conversation_id, 'problem_id': problem_id, 'message': message },
            (cause is distinct from 'outage', started_at, conversation_id, call_index)
        ) as example
    from call_failures
    where
        coalesce(cause in ('outage', 'denied'), true) and not is_refusal
        and not list_contains(getvariable('muted')::varchar[], problem_id)
        and in_scope(started_at, agent, model, label_set) and passes('server', server)
    group by tool_id
),

uses as (
    select
        coalesce(target_id, tool_id) as tool_id,
        sum(calls) filter (in_window(started_at)) as calls,
        sum(first_run_calls) filter (in_window(started_at)) as conversations,
        max(last_at) filter (outcome in ('ok', 'empty')) as last_worked_at
    from summed_calls()
    where passes_filters(agent, model, label_set) and passes('server', server)
    group by all
)

select
    tool_id,
    failures.server,
    uses.calls,
    greatest(uses.conversations, failures.failed_conversations) as conversations,
    coalesce(failures.failed_calls, 0) as failed_calls,
    coalesce(failures.outage_calls, 0) as outage_calls,
    coalesce(failures.failed_conversations, 0) as failed_conversations,
    failures.first_at,
    failures.last_at,
    uses.last_worked_at,
    failures.problem_ids,
    failures.example
from uses
left join failures using (tool_id)
where uses.calls > 0
order by failed_calls desc, tool_id asc;
