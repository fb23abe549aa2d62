-- One row per catalog of each server that has a tool in the variable `tool_ids`, the undated one first.
-- Sizes are those of the family of models that made most requests.
with family_requests as (
    select
        family,
        sum(requests) as requests
    from summed_requests()
    group by family
),

usual_family as (
    select coalesce(first(family order by requests desc, family asc), 'generic') as family
    from family_requests
)

select
    directory.server,
    catalog_tools.taken_at,
    list((catalog_tools.tool_id, sizes.resident_tokens)) as sizes
from catalog_tools
inner join tool_directory as directory using (tool_id)
inner join definition_sizes as sizes using (definition_hash)
inner join usual_family using (family)
semi join tool_directory as asked
    on
        directory.server is not distinct from asked.server
        and list_contains(getvariable('tool_ids')::varchar[], asked.tool_id)
group by directory.server, catalog_tools.taken_at
order by catalog_tools.taken_at nulls first;
