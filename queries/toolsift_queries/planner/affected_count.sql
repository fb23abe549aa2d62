-- How many calls there are, and how many of them planner/affected.sql would give with no limit.
with affected as (
    select unnest(cast(getvariable('affected') as struct(
        tool_id varchar, is_deleted boolean, needs_result boolean
    )[]), recursive := true)
)

select
    count(*) as calls,
    count(affected.tool_id) filter (where calls.target_id is null or affected.is_deleted) as affected_calls
from scoped_calls as calls
left join affected on coalesce(calls.target_id, calls.tool_id) = affected.tool_id;
