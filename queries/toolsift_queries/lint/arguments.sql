-- The arguments of the newest `wanted` calls that worked, of each tool in `tool_ids`. Run after recent_calls.sql.
with newest as (
    select
        tool_id,
        max_by(
            { 'conversation_id': conversation_id, 'arguments_hash': arguments_hash },
            (started_at, hash(conversation_id), call_index),
            getvariable('wanted')
        ) as calls
    from recent_calls
    where tool_id in (select unnest(getvariable('tool_ids')))
    group by tool_id
),

sampled as materialized (
    select
        tool_id,
        unnest(calls, recursive := true)  -- noqa: AL03
    from newest
),

arguments as materialized (
    from texts_of((select list(sampled.arguments_hash) from sampled))
)

select
    sampled.tool_id,
    sampled.conversation_id,
    arguments.text
from sampled
inner join arguments on sampled.arguments_hash = arguments.text_hash;
