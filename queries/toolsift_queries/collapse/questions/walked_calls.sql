-- The calls of each chain's tools, with their texts, in the newest conversations that began to walk it.
with chains as (
    select unnest(cast(getvariable('chains') as struct(number integer, tool_ids varchar[])[]), recursive := true)
),

newest as (
    select
        chains.number,
        chains.tool_ids,
        max_by(steps.conversation_id, (steps.started_at, hash(steps.conversation_id)), getvariable('walks')) as ids
    from tool_steps as steps
    inner join chains on steps.earlier_1 = chains.tool_ids[1] and steps.tool_id = chains.tool_ids[2]
    where in_scope(steps.started_at, steps.agent, steps.model, steps.label_set)
    group by all
),

sampled as (
    select
        number,
        tool_ids,
        unnest(list_distinct(ids)) as conversation_id
    from newest
),

walked as materialized (
    select
        sampled.number,
        calls.conversation_id,
        calls.thread_index,
        calls.turn_index,
        calls.call_index,
        calls.tool_id,
        calls.outcome,
        calls.arguments_hash,
        calls.result_hash
    from calls
    inner join sampled on calls.conversation_id = sampled.conversation_id
    where list_contains(sampled.tool_ids, calls.tool_id)
    qualify row_number() over (
        partition by sampled.number order by calls.conversation_id, calls.call_index
    ) <= getvariable('most_calls')
),

wordings as materialized (
    from texts_of((select list(walked.arguments_hash) || list(walked.result_hash) from walked))
)

select
    walked.number,
    walked.conversation_id,
    walked.thread_index,
    walked.turn_index,
    walked.call_index,
    walked.tool_id,
    walked.outcome,
    arguments.text as arguments,
    results.text as result
from walked
left join wordings as arguments on walked.arguments_hash = arguments.text_hash
left join wordings as results on walked.result_hash = results.text_hash
order by walked.number, walked.conversation_id, walked.thread_index, walked.call_index;
