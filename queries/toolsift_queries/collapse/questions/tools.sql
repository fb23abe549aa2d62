-- One row per tool, with its latest definition if it was offered or catalogued. Run after usage/offers.sql.
select
    tool_id,
    directory.tool,
    directory.bare_name,
    directory.server,
    latest.name,
    latest.description,
    latest.input_schema,
    latest.annotations,
    coalesce(latest.is_deferred, false) as is_deferred,
    coalesce(latest.is_hosted, false) as is_hosted,
    coalesce(definitions.is_free_form, false) as is_free_form,
    tool_id in (select listed.tool_id from tool_versions as listed where listed.is_in_current_catalog) as is_listed,
    latest.family
from tool_directory as directory
left join (from tool_versions where is_latest) as latest using (tool_id)
left join definitions using (definition_hash)
where passes('server', directory.server)
order by tool_id;
