-- One row per server, the most tokens first. Tools with no known server share a row. Run after tool_costs.sql.
with servers as (
    select
        server,
        count(*) as tools,
        sum(calls) as calls,
        sum(tokens_per_request) as tokens_per_request,
        sum(definition_tokens) as definition_tokens,
        sum(argument_tokens) as argument_tokens,
        sum(result_tokens) as result_tokens,
        sum(carried_tokens) as carried_tokens,
        sum(total_tokens) as total_tokens,
        sum(unbilled_tokens) as unbilled_tokens,
        sum(definition_usd) as definition_usd,
        sum(call_usd) as call_usd,
        sum(cost_usd) as cost_usd,
        sum(wasted_calls) as wasted_calls,
        sum(wasted_tokens) as wasted_tokens,
        sum(wasted_usd) as wasted_usd,
        sum(wasted_share) as wasted_share,
        bool_or(is_inferred) as is_inferred,
        bool_or(is_partial) as is_partial
    from tool_costs
    group by server
)

select
    servers.*,
    servers.total_tokens / nullif(sum(servers.total_tokens) over (), 0) as share
from servers
order by servers.total_tokens desc nulls last, servers.server asc;
