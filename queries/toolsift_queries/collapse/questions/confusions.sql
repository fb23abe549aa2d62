-- One row per tool that was called and tool that should have been.
select
    tool_id,
    intended_tool_id,
    count(*) as findings
from scoped_findings
where pattern = 'wrong_tool' and intended_tool_id != tool_id
group by all;
