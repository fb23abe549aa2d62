-- One row per tool, the most tokens first. Run after tool_costs.sql.
select
    tool,
    server,
    tool_id,
    calls,
    offers,
    tokens_per_request,
    definition_tokens,
    argument_tokens,
    result_tokens,
    carried_tokens,
    total_tokens,
    total_tokens / nullif(sum(total_tokens) over (), 0) as share,
    unbilled_tokens,
    definition_usd,
    call_usd,
    cost_usd,
    wasted_calls,
    wasted_tokens,
    wasted_usd,
    wasted_share,
    is_inferred,
    is_partial
from tool_costs
order by total_tokens desc nulls last, tokens_per_request desc nulls last, tool_id asc;
