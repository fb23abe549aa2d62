-- One row per definition that the batch calls, directly or through a dispatcher.
select
    definition_hash,
    input_schema
from definitions
where
    not is_free_form
    and definition_hash in (
        select unnest([calls.definition_hash, calls.target_definition_hash]) from batch_calls as calls
    );
