-- One row: how many rows of the view `listed` now come before the one with `conversation_id` and `call_index`.
set variable marked_value = (
    select columns(getvariable('sort_column')) from query_table(getvariable('listed'))
    where conversation_id = getvariable('conversation_id') and call_index = getvariable('call_index')
);

with sorted as (
    select
        conversation_id,
        call_index,
        columns(getvariable('sort_column')) as sort_value
    from query_table(getvariable('listed'))
    where getvariable('marked_value') is null or columns(getvariable('sort_column')) >= getvariable('marked_value')
)

select count(*) as place
from sorted
where
    sort_value is distinct from getvariable('marked_value')
    or (conversation_id, call_index) < (getvariable('conversation_id'), getvariable('call_index'));
