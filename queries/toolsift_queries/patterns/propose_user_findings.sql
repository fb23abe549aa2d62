-- The findings of users' rules, which outrank the built-in ones on the same call.
insert into proposals by name
with tool_ids as (
    select
        tool,
        min(tool_id) as tool_id
    from catalog_tools
    inner join tool_directory using (tool_id)
    group by tool
)

select
    found.* exclude (conversation_id, call_index),  -- noqa: AM04
    calls.step,
    0 as rank,
    false as is_candidate,
    [calls.step] as episode,
    coalesce(tool_ids.tool_id, found.intended_tool) as intended_tool_id
from user_findings as found
inner join numbered_calls as calls using (conversation_id, call_index)
left join tool_ids on found.intended_tool = tool_ids.tool;
