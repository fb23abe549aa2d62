-- What was offered, when and to whom, as temp tables for the questions that follow.
-- It covers the whole store: a verdict weighs what lies outside the window and filters too.

-- One row per agent, menu, family and day, inside and outside the scope.
create or replace temp table menu_days as
with parts as (
    select
        agent,
        menu_hash,
        family,
        is_from_catalog,
        not is_from_catalog and not is_menu_partial as is_whole_menu,
        shows_calls,
        day_part(started_at) as part,
        coalesce(in_window(started_at), false) as is_in_window,
        coalesce(in_scope(started_at, agent, model, label_set), false) as is_in_scope,
        sum(requests) as requests,
        sum(conversations) as conversations,
        sum(if(is_charged, requests, 0)) as charged_requests,
        sum(menu_priced_requests) as priced_requests,
        sum(menu_fit) as fit,
        sum(menu_token_usd) as token_usd,
        min(started_at) as first_at,
        max(last_at) as last_at
    from summed_requests()
    group by all
)

select
    agent,
    menu_hash,
    family,
    is_from_catalog,
    is_whole_menu,
    shows_calls,
    local_day(part) as day,
    is_in_window,
    is_in_scope,
    sum(requests) as requests,
    sum(conversations) as conversations,
    sum(charged_requests) as charged_requests,
    sum(priced_requests) as priced_requests,
    sum(fit) as fit,
    sum(token_usd) as token_usd,
    min(first_at) as first_at,
    max(last_at) as last_at
from parts
group by all;

-- One row per version of a tool's definition that a request or a catalog holds.
create or replace temp table tool_versions as
with menu_spans as (
    select
        menu_hash,
        min(first_at) as first_at,
        max(last_at) as last_at,
        sum(requests) filter (where is_in_scope) as offers
    from menu_days
    group by menu_hash
),

sightings as (
    select
        tool_id,
        definition_hash,
        first_at,
        last_at,
        offers,
        false as is_in_catalog,
        false as is_in_current_catalog
    from menu_spans
    inner join menu_tools using (menu_hash)
    union all by name
    select
        tool_id,
        definition_hash,
        taken_at as first_at,
        taken_at as last_at,
        true as is_in_catalog,
        is_current and passes('agent', coalesce(agent, getvariable('agent'))) as is_in_current_catalog
    from catalog_tools
),

versions as (
    select
        tool_id,
        definition_hash,
        min(first_at) as first_offered_at,
        max(last_at) as last_offered_at,
        coalesce(sum(offers), 0) as offers,
        bool_or(is_in_catalog) as is_in_catalog,
        bool_or(is_in_current_catalog) as is_in_current_catalog
    from sightings
    group by all
),

family_requests as (
    select
        family,
        sum(requests) as requests
    from menu_days
    where is_in_scope
    group by family
),

-- Sizes are those of the family that made most requests, or else of the model asked about.
usual_family as (
    select coalesce(first(family order by requests desc, family asc), getvariable('family')) as family
    from family_requests
)

select
    versions.*,
    definitions.name,
    definitions.description,
    definitions.input_schema,
    definitions.annotations,
    definitions.is_deferred,
    definitions.is_hosted,
    sizes.family,
    sizes.tokens,
    sizes.prose_tokens,
    sizes.resident_tokens,
    row_number() over (
        partition by versions.tool_id
        order by
            sizes.tokens is null asc, versions.last_offered_at desc nulls last, versions.is_in_current_catalog desc,
            versions.offers desc, definitions.description asc, definitions.input_schema asc, definitions.name asc,
            definitions.annotations asc, definitions.is_deferred asc
    ) = 1 as is_latest
from versions
inner join definitions using (definition_hash)
inner join definition_sizes as sizes using (definition_hash)
inner join usual_family using (family);

-- One row per tool that a request in scope offered, or that a current catalog lists.
create or replace temp table tool_offers as
with menu_totals as (
    select
        menu_hash,
        family,
        is_from_catalog,
        sum(requests) as requests,
        sum(charged_requests) as charged_requests,
        sum(priced_requests) as priced_requests,
        sum(fit) as fit,
        sum(token_usd) as token_usd
    from menu_days
    where is_in_scope
    group by all
),

charges as (
    select
        menu_tools.tool_id,
        sum(requests) as offers,
        sum(requests) filter (where is_from_catalog) as catalog_offers,
        cast(sum(sizes.resident_tokens * fit) as bigint) as definition_tokens,
        sum(sizes.resident_tokens * token_usd) as definition_usd,
        bool_or(sizes.resident_tokens is null or priced_requests < requests) as is_partial
    from menu_totals
    inner join menu_tools using (menu_hash)
    inner join definition_sizes as sizes using (definition_hash, family)
    group by all
),

-- Models render a definition differently, so its size is the mean over the requests that offered the tool.
mean_sizes as (
    select
        menu_tools.tool_id,
        cast(sum(sizes.resident_tokens * menu_totals.requests) / sum(menu_totals.requests) as integer) as tokens
    from menu_totals
    inner join menu_tools using (menu_hash)
    inner join tool_versions on menu_tools.tool_id = tool_versions.tool_id and tool_versions.is_latest
    inner join definition_sizes as sizes
        on tool_versions.definition_hash = sizes.definition_hash and menu_totals.family = sizes.family
    group by all
),

latest as (
    select
        tool_id,
        any_value(resident_tokens) filter (where is_latest) as tokens_per_request,
        bool_or(is_in_current_catalog) as is_in_current_catalog
    from tool_versions
    group by tool_id
)

select
    tool_id,
    coalesce(mean_sizes.tokens, latest.tokens_per_request) as tokens_per_request,
    coalesce(charges.offers, 0) as offers,
    coalesce(charges.catalog_offers, 0) as catalog_offers,
    charges.definition_tokens,
    charges.definition_usd,
    coalesce(charges.is_partial, false) as is_partial
from latest
left join charges using (tool_id)
left join mean_sizes using (tool_id)
where charges.offers > 0 or latest.is_in_current_catalog;
