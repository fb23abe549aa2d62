-- One row per finding, and per failed call that has none: an outage is an incident too. Run after review/mistakes.sql.
create or replace temp view faults as
from mistakes
union all by name
select
    to_json(['error', coalesce(calls.target_id, calls.tool_id)])::varchar as problem_key,
    'error' as pattern,
    'confirmed' as confidence,
    coalesce(calls.target_id, calls.tool_id) as tool_id,
    calls.conversation_id,
    calls.call_index,
    calls.started_at,
    calls.agent
from (
    from calls
    where outcome = 'error' and in_scope(started_at, agent, model, environment, service_version) and passes('server', server)
) as calls
anti join findings using (conversation_id, call_index)
anti join muted_findings using (conversation_id, call_index);
