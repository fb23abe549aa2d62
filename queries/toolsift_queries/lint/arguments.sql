-- The arguments of an even sample of the calls that worked: one in `stride` of each given tool's.
with wanted as (
    select unnest(cast(getvariable('strides') as struct(tool_id varchar, stride ubigint)[]), recursive := true)
),

sampled as materialized (
    select
        calls.tool_id,
        calls.conversation_id,
        calls.arguments_hash
    from scoped_calls as calls
    inner join wanted using (tool_id)
    where calls.outcome = 'ok' and hash(calls.conversation_id, calls.call_index) % wanted.stride = 0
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
