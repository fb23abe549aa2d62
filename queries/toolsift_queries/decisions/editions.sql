-- One row per catalog of each server that has a tool in the variable `tool_ids`, the undated one first.
-- Sizes are those of the family of models that made most requests.
with usual_family as (
    select coalesce(arg_max(family, requests), 'generic') as family
    from (
        select
            family,
            sum(requests) as requests
        from summed_requests()
        group by family
    )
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
