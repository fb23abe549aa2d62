-- One row per part of the requests' tokens. The last two are what is left, so the rows add up to the total.
-- Run after group_costs.sql.
with billed as (
    select
        *,
        argument_tokens - coalesce(unasked_tokens, 0) as billed_arguments,
        result_tokens - coalesce(unread_tokens, 0) as billed_results,
        getvariable('server') is null as has_split_usd,
        if(has_split_usd, argument_usd, null) as arguments_usd,
        if(has_split_usd, result_usd, null) as results_usd,
        if(has_split_usd, carried_usd, null) as carrying_usd
    from group_costs
    where requests > 0
),

parts as (
    select
        unnest(['definitions', 'tool preamble', 'results', 'carried', 'other input', 'arguments', 'other output'])
            as part,
        unnest(['input', 'input', 'input', 'input', 'input', 'output', 'output']) as side,
        unnest([
            definition_tokens, preamble_tokens, billed_results, carried_tokens,
            counted_input_tokens
            - coalesce(list_sum([definition_tokens, preamble_tokens, billed_results, carried_tokens]), 0),
            billed_arguments, counted_output_tokens - coalesce(billed_arguments, 0)
        ]) as tokens,
        unnest([
            definition_usd, preamble_usd, results_usd, carrying_usd,
            request_usd - coalesce(list_sum([output_usd, definition_usd, preamble_usd, results_usd, carrying_usd]), 0),
            arguments_usd, output_usd - coalesce(arguments_usd, 0)
        ]) as cost_usd,
        known_sum(counted_input_tokens, counted_output_tokens) as request_tokens,
        estimated_requests > 0 as is_estimated,
        unpriced_requests + unmeasured_requests + misread_requests > 0 as is_partial
    from billed
)

select
    part,
    side,
    tokens,
    tokens / nullif(request_tokens, 0) as share,
    cost_usd,
    is_estimated,
    is_partial
from parts;
