-- What was offered, when and to whom, as temp tables for the questions that follow. Run after unsent.sql.
-- It covers the whole store: a verdict weighs what lies outside the window and filters too.

-- One row per agent, set of labels, menu, family and day, inside and outside the scope.
create or replace temp table menu_days as
with parts as (
    select
        agent,
        label_set,
        menu_hash,
        family,
        is_from_catalog,
        not is_from_catalog and not is_menu_partial as is_whole_menu,
        shows_calls,
        call_gap,
        is_sampled,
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
    label_set,
    project,
    menu_hash,
    family,
    is_from_catalog,
    is_whole_menu,
    shows_calls,
    call_gap,
    is_sampled,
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
left join labels using (label_set)
group by all;

-- One row per tool of each agent's menus, by set of labels and family, with what its definition was charged in scope.
create or replace temp table menu_offers as
with menu_totals as (  -- noqa: ST03
    select
        agent,
        label_set,
        project,
        menu_hash,
        family,
        is_from_catalog,
        sum(requests) filter (where is_in_scope) as requests,
        sum(charged_requests) filter (where is_in_scope) as charged_requests,
        sum(priced_requests) filter (where is_in_scope) as priced_requests,
        sum(fit) filter (where is_in_scope) as fit,
        sum(token_usd) filter (where is_in_scope) as token_usd,
        min(first_at) as first_at,
        max(last_at) as last_at
    from menu_days
    group by all
)

select
    offers.*,  -- noqa: AM04
    definitions.is_deferred or coalesce(offers.unsent_cause = 'deferred', false) as is_deferred,
    offers.unsent_cause is null and not definitions.is_deferred
    and (offers.charged_requests > 0 or not offers.is_from_catalog) as is_sent,
    if(offers.unsent_cause is null, sizes.resident_tokens, 0) as resident_tokens
from tools_of(menu_totals) as offers
inner join definitions using (definition_hash)
inner join definition_sizes as sizes using (definition_hash, family);

-- One row per tool that was in the prompt, for each agent, set of labels and menu in scope.
create or replace temp view sent_tools as
select distinct
    agent,
    label_set,
    menu_hash,
    position,
    tool_id,
    definition_hash
from menu_offers
where is_sent and requests > 0;

-- One row per version of a tool's definition that a request or a catalog holds.
create or replace temp table tool_versions as
with sightings as (
    select
        tool_id,
        definition_hash,
        first_at,
        last_at,
        requests as offers,
        false as is_in_catalog,
        false as is_in_current_catalog
    from menu_offers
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
with charges as (
    select
        tool_id,
        sum(requests) as offers,
        sum(requests) filter (where is_from_catalog) as catalog_offers,
        bool_or(is_sent) as is_sent,
        -- Where agents differ, the tool takes tokens as long as one of them still sends it.
        bool_and(is_deferred)
        or coalesce(max(last_at) filter (where is_sent) < min(first_at) filter (where is_deferred), false)
            as is_deferred,
        cast(sum(resident_tokens * fit) as bigint) as definition_tokens,
        sum(resident_tokens * token_usd) as definition_usd,
        bool_or(resident_tokens is null or (resident_tokens > 0 and priced_requests < requests)) as is_partial
    from menu_offers
    where requests > 0
    group by tool_id
),

-- Models render a definition differently, so its size is the mean over the requests that were sent the tool.
mean_sizes as (
    select
        offers.tool_id,
        cast(sum(sizes.tokens * offers.requests) / sum(offers.requests) as integer) as tokens
    from menu_offers as offers
    inner join tool_versions on offers.tool_id = tool_versions.tool_id and tool_versions.is_latest
    inner join definition_sizes as sizes
        on tool_versions.definition_hash = sizes.definition_hash and offers.family = sizes.family
    where offers.is_sent
    group by all
),

latest as (
    select
        tool_id,
        any_value(resident_tokens) filter (where is_latest) as tokens,
        bool_or(is_deferred and is_latest) as is_deferred,
        bool_or(is_in_current_catalog) as is_in_current_catalog
    from tool_versions
    group by tool_id
),

-- With no request to go by, a catalog's tool is taken at its size. Beside requests, it was sent only if one says so.
standings as (
    select
        tool_id,
        coalesce(charges.is_deferred, latest.is_deferred) as is_held_back,
        case
            when is_held_back then false
            when charges.offers > 0 then charges.is_sent
            when (select bool_or(menu_days.is_in_scope) from menu_days) then false
        end as is_sent
    from latest
    left join charges using (tool_id)
)

select
    tool_id,
    standings.is_sent,
    standings.is_held_back as is_deferred,
    if(standings.is_sent is false, 0, coalesce(mean_sizes.tokens, latest.tokens)) as tokens_per_request,
    coalesce(charges.offers, 0) as offers,
    coalesce(charges.catalog_offers, 0) as catalog_offers,
    charges.definition_tokens,
    charges.definition_usd,
    coalesce(charges.is_partial, false) as is_partial
from latest
inner join standings using (tool_id)
left join charges using (tool_id)
left join mean_sizes using (tool_id)
where charges.offers > 0 or latest.is_in_current_catalog;
