-- One row per finding, and per failed call that has none: an outage is an incident too. Run after review/mistakes.sql.
create or replace temp view faults as
with failures as (
    from scoped_calls
    where outcome = 'error'
)

from mistakes
union all by name
select
    to_json(['error', coalesce(failures.target_id, failures.tool_id)])::varchar as problem_key,
    'error' as pattern,
    'confirmed' as confidence,
    coalesce(failures.target_id, failures.tool_id) as tool_id,
    failures.conversation_id,
    failures.call_index,
    failures.started_at,
    is_now(failures.started_at) as is_now,
    failures.agent
from failures
anti join findings using (conversation_id, call_index)
anti join muted_findings using (conversation_id, call_index);
