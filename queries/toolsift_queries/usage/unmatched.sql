-- One row per called name that no menu or catalog lists. With neither, there is nothing to match.
-- Run after uses.sql, with the table `lookalikes`.
with runs as (
    select
        coalesce(target_id, tool_id) as tool_id,
        sum(calls) as calls,
        sum(error_calls) as error_calls,
        max(last_at) as last_call_at
    from call_groups
    where is_in_scope
    group by all
),

guesses as (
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
    runs.calls,
    runs.error_calls,
    runs.last_call_at,
    coalesce(guesses.may_be, []) as may_be
from runs
inner join tool_directory as directory using (tool_id)
left join guesses using (tool_id)
anti join tool_versions using (tool_id)
where passes('server', directory.server) and exists (from tool_versions)
order by runs.calls desc, tool_id asc;
