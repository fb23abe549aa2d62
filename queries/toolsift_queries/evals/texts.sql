-- One row per text of the sampled calls and messages. Run after messages.sql.
with wanted as (
    select unnest([arguments_hash, result_hash]) as text_hash from moment_calls
    union
    select text_hash from moment_messages
)

select
    text_hash,
    text
from texts_of((select list(wanted.text_hash) from wanted));
