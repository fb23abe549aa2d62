-- One row per menu in scope and family of models, with the size that each of its tools had. Run after usage/offers.sql.
with sent as (
    select distinct
        menu_hash,
        family
    from menu_days
    where is_in_scope
)

select
    menu_hash,
    family,
    list(tool_id order by position) as tool_ids,
    list(coalesce(sizes.resident_tokens, 0) order by position) as tokens
from sent
inner join menu_tools using (menu_hash)
inner join tool_directory as directory using (tool_id)
inner join definition_sizes as sizes using (definition_hash, family)
where passes('server', directory.server)
group by menu_hash, family;
