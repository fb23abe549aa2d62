-- One row per write whose successful results never say what changed, so that a no-op would look the same.
with writes as (
    select
        coalesce(target_id, tool_id) as tool_id,
        action,
        min(tool) as tool,
        min(server) as server,
        count(*) as calls,
        min(result_hash) as lowest_hash,
        max(result_hash) as highest_hash
    from scoped_calls
    where is_write and outcome in ('ok', 'empty')
    group by all
    having bool_and(is_blind_write)
)

select
    writes.tool,
    writes.tool_id,
    writes.server,
    writes.action,
    writes.calls,
    (
        select min(texts.text) from texts
        where texts.text_hash = writes.lowest_hash and writes.lowest_hash = writes.highest_hash
    ) as result,
    'Return the changed record, or how many were changed, and fail when that is none.' as fix
from writes
order by writes.calls desc, writes.tool_id asc, writes.action asc;
