-- One row per text that the variable `spellings` matches, among those of `matching_calls` and, if `in_messages`
-- is set, of the messages in scope. It may hold others too: picking texts out pays only for a small part of the store.
set variable is_narrow = (
    4 * (select coalesce(sum(calls), 0) from matching_totals) < (select sum(calls) from summed_calls())
) is true;

create or replace temp table matching_texts as
with wanted as (
    select unnest([arguments_hash, result_hash]) as text_hash from matching_calls
    union all
    select text_hash from message_steps
    semi join scoped_conversations using (conversation_id)
    where getvariable('in_messages') and may_follow_since(sent_at)
),

picked as materialized (
    select
        text_hash,
        text
    from texts
    where getvariable('is_narrow') and rowid in (
        select found.rowid from texts as found
        semi join wanted using (text_hash)
    )
),

searched as (
    from picked
    union all
    select
        text_hash,
        text
    from texts
    where not getvariable('is_narrow')
)

select text_hash
from searched
where regexp_matches(text, getvariable('spellings'));
