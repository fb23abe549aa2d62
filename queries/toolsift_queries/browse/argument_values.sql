-- One row per argument of the newest matching calls. A call that passed none has a row with no parameter.
create or replace temp table argument_values as
with newest_calls as materialized (
    select
        conversation_id,
        call_index,
        arguments_hash
    from matching_calls
    where getvariable('newest_from') is null or started_at >= getvariable('newest_from')
    order by started_at desc nulls last, conversation_id asc, call_index asc
    limit getvariable('limit')
),

newest_texts as materialized (
    from texts_of((select list(newest_calls.arguments_hash) from newest_calls))
),

recorded as materialized (
    select
        newest_calls.conversation_id,
        newest_calls.call_index,
        if(json_valid(texts.text) and starts_with(texts.text, '{'), texts.text, '{}') as arguments
    from newest_calls
    inner join newest_texts as texts on newest_calls.arguments_hash = texts.text_hash
    where texts.text is not null
)

select
    recorded.conversation_id,
    recorded.call_index,
    entry.key as parameter,
    coalesce(cast(entry.value as varchar), 'null') as value
from recorded
left join json_each(recorded.arguments) as entry on true;
