-- One row per text of the sampled calls and messages. Run after messages.sql.
with wanted as (
    select arguments_hash as text_hash from opening_calls
    union
    select text_hash from opening_messages
)

select
    text_hash,
    text
from texts_of((select list(wanted.text_hash) from wanted));
