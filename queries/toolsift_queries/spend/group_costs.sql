-- One row per day, agent or model, as the variables `by` and `by_day` say, or else one row for everything.
-- Tokens are charged to the request that was billed for them, so the parts of each row add up.
-- Run after usage/unsent.sql.
create or replace temp macro group_label(agent, model) as
case getvariable('by') when 'agent' then agent when 'model' then model end;

create or replace temp macro group_part(moment) as case when getvariable('by_day') then day_part(moment) end;

create or replace temp table group_costs as
with request_groups as materialized (
    select
        group_label(agent, model) as label,
        group_part(started_at) as part,
        agent,
        label_set,
        menu_hash,
        family,
        is_menu_partial,
        sum(requests) as requests,
        sum(requests - reported_requests) as estimated_requests,
        sum(requests - measured_requests) as unmeasured_requests,
        sum(requests - priced_requests) as unpriced_requests,
        sum(misread_requests) as misread_requests,
        sum(if(is_charged, 0, requests)) as menuless_requests,
        sum(if(is_from_catalog, fitted_requests, 0)) as inferred_requests,
        sum(input_tokens) as input_tokens,
        sum(output_tokens) as output_tokens,
        sum(counted_input_tokens) as counted_input_tokens,
        sum(counted_output_tokens) as counted_output_tokens,
        sum(preamble_tokens) as preamble_tokens,
        sum(argument_tokens) as argument_tokens,
        sum(result_tokens) as result_tokens,
        sum(carried_tokens) as carried_tokens,
        sum(menu_fit) as fit,
        sum(menu_token_usd) as token_usd,
        sum(preamble_usd) as preamble_usd,
        sum(argument_usd) as argument_usd,
        sum(result_usd) as result_usd,
        sum(carried_usd) as carried_usd,
        sum(output_usd) as output_usd,
        sum(cost_usd) as request_usd
    from summed_requests()
    where in_scope(started_at, agent, model, label_set)
    group by all
),

served as (
    select tool_id from tool_directory
    where passes('server', server)
),

sent_menus as (  -- noqa: ST03
    select distinct
        agent,
        label_set,
        menu_hash,
        family
    from request_groups
),

menu_sizes as (
    select
        hash(agent, label_set, menu_hash, family) as menu_key,
        sum(if(unsent_cause is null, resident_tokens, 0)) as tokens,
        bool_or(resident_tokens is null) as has_unknown_size
    from tools_of(sent_menus)
    semi join served using (tool_id)
    inner join definition_sizes using (definition_hash, family)
    group by all
),

-- A request's tokens are not kept by server, so under that filter the calls' own figures stand in.
request_rows as (
    select
        request_groups.* exclude (agent, label_set, menu_hash, family, is_menu_partial, fit, token_usd) replace (
            if(getvariable('server') is null, argument_tokens, 0) as argument_tokens,
            if(getvariable('server') is null, result_tokens, 0) as result_tokens,
            if(getvariable('server') is null, carried_tokens, 0) as carried_tokens
        ),
        floor(menu_sizes.tokens * fit) as definition_tokens,
        menu_sizes.tokens * token_usd as definition_usd,
        case when getvariable('server') is null then known_sum(argument_usd, result_usd + carried_usd) end as call_usd,
        if(menu_sizes.has_unknown_size or is_menu_partial, requests - menuless_requests, 0) as unsized_requests
    from request_groups
    left join menu_sizes on hash(agent, label_set, menu_hash, family) = menu_sizes.menu_key
),

call_rows as (
    select
        group_label(calls.agent, calls.model) as label,
        group_part(calls.started_at) as part,
        sum(calls.calls) as calls,
        sum(calls.calls) - least(sum(calls.argued_calls), sum(calls.answered_calls)) as unsized_calls,
        sum(calls.argued_calls) as argued_calls,
        sum(calls.answered_calls) as answered_calls,
        sum(calls.argument_tokens) filter (where not calls.is_asked) as unasked_tokens,
        sum(calls.result_tokens) filter (where not calls.is_read) as unread_tokens,
        sum(if(getvariable('server') is null and calls.is_asked, 0, calls.argument_tokens)) as argument_tokens,
        sum(if(getvariable('server') is null and calls.is_read, 0, calls.result_tokens)) as result_tokens,
        sum(if(getvariable('server') is null, 0, calls.carried_tokens)) as carried_tokens,
        sum(if(getvariable('server') is null, null, calls.cost_usd)) as call_usd
    from summed_calls() as calls
    where
        in_scope(calls.started_at, calls.agent, calls.model, calls.label_set)
        and (
            getvariable('server') is null
            or coalesce(calls.target_id, calls.tool_id) in (select served.tool_id from served)
        )
    group by all
),

wasted_rows as (
    select
        group_label(agent, model) as label,
        group_part(started_at) as part,
        count(*) as wasted_calls,
        sum(wasted_tokens) as wasted_tokens,
        sum(wasted_usd) as wasted_usd
    from wasted_calls
    where
        in_scope(started_at, agent, model, label_set)
        and coalesce(target_id, tool_id) in (select served.tool_id from served)
    group by all
),

stacked as (
    from request_rows
    union all by name
    from call_rows
    union all by name
    from wasted_rows
),

summed as (
    select
        label,
        local_day(part) as day,
        coalesce(sum(columns('(requests|calls)$')), 0),
        cast(sum(columns('_tokens$')) as bigint),
        sum(columns('_usd$'))
    from stacked
    group by label, day
),

-- A request counts nothing for a text that was not recorded. Where none was, the sum is unknown, not zero.
judged as (
    select
        *,
        calls > 0 and argued_calls = 0 and coalesce(argument_tokens, 0) = 0 as lacks_arguments,
        calls > 0 and answered_calls = 0 and coalesce(result_tokens + carried_tokens, 0) = 0 as lacks_results
    from summed
)

select
    label,
    day,
    columns('(requests|calls)$'),
    input_tokens,
    output_tokens,
    counted_input_tokens,
    counted_output_tokens,
    preamble_tokens,
    definition_tokens,
    if(lacks_arguments, null, argument_tokens) as argument_tokens,
    if(lacks_results, null, result_tokens) as result_tokens,
    if(lacks_results, null, carried_tokens) as carried_tokens,
    unasked_tokens,
    unread_tokens,
    coalesce(wasted_tokens, 0) as wasted_tokens,
    request_usd,
    output_usd,
    preamble_usd,
    definition_usd,
    if(lacks_arguments, null, argument_usd) as argument_usd,
    if(lacks_results, null, result_usd) as result_usd,
    if(lacks_results, null, carried_usd) as carried_usd,
    if(lacks_arguments and lacks_results, null, call_usd) as call_usd,
    wasted_usd
from judged;
