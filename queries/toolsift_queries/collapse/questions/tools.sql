-- One row per tool, with its latest definition if it was offered or catalogued. Run after usage/offers.sql.
with listings as (
    select
        tool_id,
        list(distinct agent) as listed_for  -- NULL in it: any agent
    from catalog_tools
    where is_current and passes('agent', coalesce(agent, getvariable('agent')))
    group by tool_id
),

-- Stored sizes spare loading the tokenizer.
sizes as (
    select
        definition_hash,
        list((family, coalesce(resident_tokens, 0))) as tokens
    from definition_sizes
    group by definition_hash
)

select
    tool_id,
    directory.tool,
    directory.bare_name,
    directory.server,
    latest.name,
    latest.description,
    latest.input_schema,
    latest.annotations,
    coalesce(tool_offers.is_deferred, latest.is_deferred, false) as is_deferred,
    coalesce(latest.is_hosted, false) as is_hosted,
    coalesce(definitions.is_free_form, false) as is_free_form,
    coalesce(definitions.is_strict, false) as is_strict,
    definitions.extras,
    listings.listed_for,
    latest.family,
    coalesce(latest.prose_tokens, 0) as prose_tokens,
    sizes.tokens
from tool_directory as directory
left join tool_versions as latest using (tool_id)
left join definitions using (definition_hash)
left join tool_offers using (tool_id)
left join listings using (tool_id)
left join sizes using (definition_hash)
where passes('server', directory.server) and coalesce(latest.is_latest, true)
order by tool_id;
