-- One row per tool that was offered or used. A dispatched call is charged to its target. Run after usage/offers.sql.
create or replace temp view tool_costs as
with call_groups as (
    select
        tool_id,
        target_id,
        is_asked,
        is_read,
        sum(calls) as calls,
        sum(argument_tokens) as argument_tokens,
        sum(result_tokens) as result_tokens,
        sum(carried_tokens) as carried_tokens,
        sum(cost_usd) as cost_usd,
        least(sum(priced_calls), sum(argued_calls), sum(answered_calls)) as known_calls
    from summed_calls()
    where in_scope(started_at, agent, model, label_set)
    group by all
),

used as (
    select
        coalesce(target_id, tool_id) as tool_id,
        sum(calls) as calls,
        sum(argument_tokens) as argument_tokens,
        sum(result_tokens) as result_tokens,
        sum(carried_tokens) as carried_tokens,
        sum(argument_tokens) filter (where not is_asked) as unasked_tokens,
        sum(result_tokens) filter (where not is_read) as unread_tokens,
        sum(cost_usd) as call_usd,
        bool_or(known_calls < calls) as is_partial
    from call_groups
    group by all
),

-- Waste includes whole requests, so it is a share of all the tokens in scope, and not of a tool's own.
everything as (
    select
        known_sum(
            (
                select sum(known_sum(counted_input_tokens, counted_output_tokens)) from summed_requests()
                where in_scope(started_at, agent, model, label_set)
            ),
            (select sum(known_sum(used.unasked_tokens, used.unread_tokens)) from used)
        ) as tokens
),

wasted as (
    select
        coalesce(target_id, tool_id) as tool_id,
        count(*) as wasted_calls,
        sum(wasted_tokens) as wasted_tokens,
        sum(wasted_usd) as wasted_usd
    from wasted_calls
    where in_scope(started_at, agent, model, label_set)
    group by all
)

select
    directory.tool,
    directory.server,
    tool_id,
    coalesce(used.calls, 0) as calls,
    coalesce(tool_offers.offers, 0) as offers,
    tool_offers.tokens_per_request,
    tool_offers.definition_tokens,
    if(used.calls is null, 0, used.argument_tokens) as argument_tokens,
    if(used.calls is null, 0, used.result_tokens) as result_tokens,
    if(used.calls is null, 0, used.carried_tokens) as carried_tokens,
    known_sum(
        tool_offers.definition_tokens, known_sum(used.argument_tokens, used.result_tokens) + used.carried_tokens
    ) as total_tokens,
    coalesce(used.unasked_tokens, 0) + coalesce(used.unread_tokens, 0) as unbilled_tokens,
    tool_offers.definition_usd,
    used.call_usd,
    known_sum(tool_offers.definition_usd, used.call_usd) as cost_usd,
    coalesce(wasted.wasted_calls, 0) as wasted_calls,
    coalesce(wasted.wasted_tokens, 0) as wasted_tokens,
    if(wasted.wasted_tokens is null and cost_usd is not null, 0, wasted.wasted_usd) as wasted_usd,
    coalesce(wasted.wasted_tokens, 0) / nullif(everything.tokens, 0) as wasted_share,
    coalesce(tool_offers.catalog_offers > 0, false) as is_inferred,
    coalesce(tool_offers.is_partial or used.is_partial, false) as is_partial
from tool_offers
full join used using (tool_id)
left join wasted using (tool_id)
inner join tool_directory as directory using (tool_id)
cross join everything
where passes('server', directory.server);
