-- The newest `wanted` calls of the tools that a plan affects, in order, with their texts and their run's labels.
-- A call through a dispatcher is affected only if its target is deleted, since the dispatcher stays as it is.
with affected as (
    select unnest(cast(getvariable('affected') as struct(
        tool_id varchar, is_deleted boolean, needs_result boolean
    )[]), recursive := true)
),

candidates as (
    select
        calls.conversation_id,
        calls.thread_index,
        calls.turn_index,
        calls.call_index,
        affected.tool_id,
        calls.outcome,
        calls.arguments_hash,
        calls.started_at,
        if(affected.needs_result, calls.result_hash, null) as result_hash
    from scoped_calls as calls
    inner join affected on coalesce(calls.target_id, calls.tool_id) = affected.tool_id
    where calls.target_id is null or affected.is_deleted
),

newest_calls as (
    select conversation_id
    from candidates
    order by started_at desc nulls last, conversation_id asc
    limit getvariable('wanted')
),

-- Whole conversations, or a chain's walk could lose its start.
newest as materialized (
    from candidates
    where conversation_id in (select newest_calls.conversation_id from newest_calls)
),

runs as (
    select
        conversation_id,
        tool_id,
        call_index,
        agent,
        flow,
        opener_id
    from tool_steps
    where conversation_id in (select newest.conversation_id from newest)
),

wordings as materialized (
    from texts_of((select list(newest.arguments_hash) || list(newest.result_hash) from newest))
)

select
    runs.agent,
    runs.flow,
    runs.opener_id,
    newest.conversation_id,
    newest.thread_index,
    newest.turn_index,
    newest.call_index,
    newest.tool_id,
    newest.outcome,
    arguments.text as arguments,
    results.text as result
from newest
asof left join runs
    on
        newest.conversation_id = runs.conversation_id and newest.tool_id = runs.tool_id
        and newest.call_index >= runs.call_index
left join wordings as arguments on newest.arguments_hash = arguments.text_hash
left join wordings as results on newest.result_hash = results.text_hash
order by newest.conversation_id, newest.thread_index, newest.call_index;
