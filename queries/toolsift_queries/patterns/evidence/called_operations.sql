-- One row per tool, action and definition that the batch calls.
with called as (
    select distinct
        operation_key,
        tool,
        coalesce(target_id, tool_id) as tool_id,
        action,
        target_id is not null as is_dispatched,
        if(target_id is null, definition_hash, target_definition_hash) as definition_hash
    from numbered_calls
)

select
    called.* exclude (definition_hash),
    left(definitions.description, 300) as description,
    definitions.annotations,
    coalesce(definitions.is_free_form, false) as is_free_form
from called
left join definitions on called.definition_hash = definitions.definition_hash;
