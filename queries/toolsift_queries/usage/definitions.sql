-- One row per version of a tool's definition, the largest first. Run after offers.sql.
select
    directory.tool,
    directory.server,
    tool_id,
    row_number() over (
        partition by tool_id
        order by first_offered_at nulls last, is_latest, description, input_schema, name, annotations
    ) as version,
    is_latest,
    tokens,
    prose_tokens,
    tokens - prose_tokens as structure_tokens,
    prose_tokens / tokens as prose_share,
    family,
    tool_versions.offers,
    first_offered_at,
    last_offered_at,
    tool_versions.is_in_catalog,
    tool_versions.is_deferred or (is_latest and coalesce(tool_offers.is_deferred, false)) as is_deferred,
    tool_offers.is_sent,
    is_hosted,
    name as offered_as,
    description,
    input_schema,
    annotations
from tool_versions
inner join tool_directory as directory using (tool_id)
left join tool_offers using (tool_id)
where passes('server', directory.server)
qualify getvariable('every_version') or (is_latest and tool_offers.offers is not null)
order by tokens desc nulls last, tool_id asc, version asc;
