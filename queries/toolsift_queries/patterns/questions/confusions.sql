-- One row per pair of a tool that was called and the tool that should have been.
select
    tool_id,
    intended_tool_id,
    min(tool) as tool,
    min(intended_tool) as intended_tool,
    count(*) as findings,
    count(distinct conversation_id) as conversations,
    count(*) filter (is_recovered) as recovered,
    sum(wasted_tokens) as wasted_tokens,
    sum(wasted_usd) as wasted_usd
from scoped_findings
where pattern = 'wrong_tool' and intended_tool_id is not null
group by tool_id, intended_tool_id
order by findings desc, tool_id asc, intended_tool_id asc;
