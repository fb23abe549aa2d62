-- One row per definition whose tokens are not counted yet.
select
    definition_hash,
    name,
    description,
    input_schema,
    is_deferred,
    is_hosted
from definitions
anti join definition_sizes using (definition_hash);
