-- One row per call, with the columns that are stored with it.
-- A number that the arguments do not hold may be a count or a new id.
create or replace temp table batch_outcomes as
select
    conversation_id,
    call_index,
    outcome,
    is_write,
    has_arguments,
    is_schema_checked,
    case
        when not is_write or outcome != 'ok' or not is_brief or items is not null then false
        else len(list_filter(regexp_extract_all(said, '\d+'), lambda digits: not contains(terms::text, digits))) = 0
    end as is_blind_write,
    if(has_worked, nullif(shapes, ''), null) as value_shapes
from steps;
