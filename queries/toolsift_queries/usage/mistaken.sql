-- One row per offered tool whose every call was a wrong-tool finding. Run after offers.sql.
with intentions as (
    select
        tool_id,
        list(distinct intended_tool order by intended_tool) filter (where intended_tool is not null) as intended_tools
    from findings
    where pattern = 'wrong_tool' and in_scope(started_at, agent, model, label_set)
    group by tool_id
)

select
    tool,
    server,
    tool_id,
    wrong_tool_calls as calls,
    coalesce(intended_tools, []) as intended_tools,
    last_call_at,
    offers,
    tokens_per_request
from tool_totals
inner join tool_offers using (tool_id)
inner join intentions using (tool_id)
where wrong_tool_calls >= tool_totals.calls
order by wrong_tool_calls desc, tool_id asc;
