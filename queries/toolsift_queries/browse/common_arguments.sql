-- One row per parameter of the newest matching calls, with its most frequent values.
with newest_calls as materialized (
    select arguments_hash
    from matching_calls
    where getvariable('newest_from') is null or started_at >= getvariable('newest_from')
    order by started_at desc nulls last, conversation_id asc, call_index asc
    limit getvariable('limit')
),

newest_texts as materialized (
    from texts_of((select list(newest_calls.arguments_hash) from newest_calls))
),

recorded as materialized (
    select if(json_valid(texts.text), texts.text, '{}') as arguments
    from newest_calls
    inner join newest_texts as texts on newest_calls.arguments_hash = texts.text_hash
    where texts.text is not null
),

value_counts as (
    select
        entry.key as parameter,
        coalesce(entry.value ->> '$', 'null') as value,
        count(*) as uses
    from recorded, json_each(recorded.arguments) as entry
    where json_type(recorded.arguments) = 'OBJECT'
    group by all
)

select
    parameter,
    sum(uses) as calls,
    sum(uses) / (select count(*) from recorded) as call_share,
    count(*) as distinct_values,
    list(
        { 'value': left(value, getvariable('characters')), 'calls': cast(uses as bigint) }
        order by uses desc, value asc
    )[:3] as common_values
from value_counts
group by parameter
order by calls desc, parameter asc
