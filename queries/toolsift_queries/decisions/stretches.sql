-- One row per agent, whole menu, family of models and day, with the sizes of the tools in the variable `tool_ids`.
with stretches as (
    select
        agent,
        menu_hash,
        family,
        min(started_at) as first_at,
        max(last_at) as last_at,
        sum(requests) as requests,
        if(sum(menu_priced_requests) = sum(requests), sum(menu_token_usd), null) as token_usd
    from summed_requests()
    where
        started_at is not null and menu_hash is not null and not is_menu_partial
        and passes_filters(agent, model, label_set)
    group by agent, menu_hash, family, started_at::date
),

sizes as (
    select
        menu_tools.menu_hash,
        definition_sizes.family,
        list((menu_tools.tool_id, definition_sizes.resident_tokens)) as sizes
    from menu_tools
    inner join definition_sizes using (definition_hash)
    where menu_tools.tool_id in (select unnest(getvariable('tool_ids')::varchar[]))
    group by menu_tools.menu_hash, definition_sizes.family
)

select
    stretches.agent,
    stretches.first_at,
    stretches.last_at,
    stretches.requests,
    stretches.token_usd,
    coalesce(sizes.sizes, []) as sizes
from stretches
left join sizes using (menu_hash, family)
order by stretches.first_at, stretches.last_at, stretches.agent, stretches.family;
