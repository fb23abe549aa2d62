-- One row per called name that no menu or catalog lists. With neither, there is nothing to match. Run after uses.sql.
with guesses as (
    select
        lookalikes.called_id as tool_id,
        list(lookalikes.tool_id order by lookalikes.tool_id) as may_be
    from lookalikes
    group by lookalikes.called_id
)

select
    directory.tool,
    directory.server,
    tool_id,
    tool_uses.calls,
    tool_uses.error_calls,
    tool_uses.last_call_at,
    coalesce(guesses.may_be, []) as may_be
from tool_uses
inner join tool_directory as directory using (tool_id)
left join guesses using (tool_id)
anti join tool_versions using (tool_id)
where tool_uses.calls > 0 and passes('server', directory.server) and exists (from tool_versions)
order by tool_uses.calls desc, tool_id asc;
