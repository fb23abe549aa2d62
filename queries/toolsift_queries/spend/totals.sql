-- One row, or none where nothing is in scope: the fields of `SpendTotals`. Run after group_costs.sql.
select
    requests,
    calls,
    input_tokens,
    output_tokens,
    coalesce(known_sum(counted_input_tokens, counted_output_tokens), 0) as request_tokens,
    request_tokens - coalesce(input_tokens, 0) - coalesce(output_tokens, 0) as estimated_tokens,
    request_usd,
    definition_tokens,
    coalesce(unasked_tokens, 0) + coalesce(unread_tokens, 0) as unbilled_tokens,
    coalesce(list_sum([definition_tokens, argument_tokens, result_tokens, carried_tokens]), 0) - unbilled_tokens
        as tool_tokens,
    known_sum(definition_usd, call_usd) as tool_usd,
    wasted_tokens,
    estimated_requests,
    unmeasured_requests,
    unpriced_requests,
    misread_requests,
    menuless_requests,
    inferred_requests,
    unsized_requests,
    unsized_calls,
    (
        select list_sort(coalesce(list(distinct concat_ws(' at the tier ', model, service_tier)), []))
        from summed_requests()
        where lacks_price and model is not null and in_scope(started_at, agent, model, label_set)
    ) as unpriced_models
from group_costs;
