-- One row per day, agent or model. Run after group_costs.sql.
select
    day,
    label as agent,
    label as model,
    requests,
    calls,
    definition_tokens,
    argument_tokens,
    result_tokens,
    carried_tokens,
    known_sum(known_sum(definition_tokens, argument_tokens), known_sum(result_tokens, carried_tokens)) as total_tokens,
    total_tokens / nullif(sum(total_tokens) over (), 0) as share,
    coalesce(unasked_tokens, 0) + coalesce(unread_tokens, 0) as unbilled_tokens,
    definition_usd,
    call_usd,
    known_sum(definition_usd, call_usd) as cost_usd,
    known_sum(counted_input_tokens, counted_output_tokens) as request_tokens,
    wasted_calls,
    wasted_tokens,
    if(wasted_tokens = 0 and cost_usd is not null, 0, wasted_usd) as wasted_usd,
    wasted_tokens / nullif(sum(known_sum(request_tokens, unbilled_tokens)) over (), 0) as wasted_share,
    input_tokens,
    output_tokens,
    request_tokens - coalesce(total_tokens, 0) + unbilled_tokens as other_tokens,
    request_usd,
    estimated_requests > 0 as is_estimated,
    inferred_requests > 0 as is_inferred,
    requests = 0
    or unpriced_requests + unmeasured_requests + misread_requests > 0
    or menuless_requests + unsized_requests + unsized_calls > 0 as is_partial
from group_costs
order by day asc, total_tokens desc nulls last, label asc;
