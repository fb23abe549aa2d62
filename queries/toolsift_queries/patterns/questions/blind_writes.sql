-- One row per write whose successful results never say what changed, so that a no-op would look the same.
with blind as (
    select
        coalesce(target_id, tool_id) as tool_id,
        action,
        min(tool) as tool,
        min(server) as server,
        sum(calls) as calls
    from summed_calls()
    where
        is_write and outcome in ('ok', 'empty')
        and in_scope(started_at, agent, model, label_set) and passes('server', server)
    group by all
    having bool_and(is_blind_write)
),

-- Only the variable `with_result` asks for this scan: the one result that a write always gives, if it does.
results as materialized (
    select
        coalesce(target_id, tool_id) as tool_id,
        action,
        min(result_hash) as text_hash
    from scoped_calls
    where getvariable('with_result') and is_write and outcome in ('ok', 'empty')
    group by all
    having min(result_hash) = max(result_hash)
),

wordings as materialized (
    from texts_of((select list(results.text_hash) from results))
)

select
    writes.tool,
    writes.tool_id,
    writes.server,
    writes.action,
    writes.calls,
    wordings.text as result,
    'Return the changed record, or how many were changed, and fail when that is none.' as fix
from blind as writes
left join results on writes.tool_id = results.tool_id and writes.action is not distinct from results.action
left join wordings on results.text_hash = wordings.text_hash
order by writes.calls desc, writes.tool_id asc, writes.action asc;
