-- One row per tool, rule and parameter or intended tool: the harm that a flaw may explain.
select
    tool_id,
    pattern,
    rule,
    parameter,
    intended_tool_id,
    count(*) as findings,
    coalesce(sum(wasted_tokens), 0) as wasted_tokens
from scoped_findings
group by all;
