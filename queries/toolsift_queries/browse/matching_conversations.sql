-- One row per conversation that has a matching call, if the variable `by_calls` is set. Otherwise those in scope:
-- all, or with the variable `text` those that hold it in a call, a message or an id.
create temp table if not exists matching_texts (text_hash bigint);

create or replace temp view matching_conversations as
with mentions as (
    select message_steps.conversation_id
    from message_steps
    semi join matching_texts using (text_hash)
    where message_steps.role != 'system' and may_follow_since(message_steps.sent_at)
    union all
    select conversation_id from requests
    where trace_id = lower(getvariable('text'))
    union all
    select conversation_id from matching_calls
),

-- DuckDB drops a side of a union whose condition is false, but never a join. So each case has a side.
matches as (
    from conversation_totals
    semi join matching_calls using (conversation_id)
    where getvariable('by_calls')
    union all
    from conversation_totals
    where not getvariable('by_calls') and getvariable('text') is null and in_scope(started_at, agent, model, label_set)
    union all
    from conversation_totals
    where
        not getvariable('by_calls') and getvariable('text') is not null
        and in_scope(started_at, agent, model, label_set)
        and (
            contains(lower(conversation_id), lower(getvariable('text')))
            or conversation_id in (select mentions.conversation_id from mentions)
        )
)

select
    conversation_id,
    0 as call_index,  -- so that place.sql serves both lists
    started_at,
    agent,
    model,
    calls,
    requests
from matches;
