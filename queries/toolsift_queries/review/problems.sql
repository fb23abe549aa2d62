-- One row per problem in `mistakes`, with its counts from `split` on and in the period from `start` to `split`.
with counted as (
    select
        problem_key,
        pattern,
        tool_id,
        action,
        parameter,
        intended_tool_id,
        list(distinct problem_id order by problem_id) as problem_ids,
        min(confidence) as confidence,
        count(*) filter (is_now) as findings,
        count(distinct conversation_id) filter (is_now) as conversations,
        count(distinct conversation_id) filter (not is_now) as conversations_before,
        count(distinct conversation_id) filter (is_now and not is_recovered) as unrecovered_conversations,
        sum(wasted_tokens) filter (is_now) as wasted_tokens,
        sum(wasted_usd) filter (is_now) as wasted_usd,
        arg_min(
            {
                'problem_id': problem_id,
                'conversation_id': conversation_id,
                'call_index': call_index,
                'evidence': evidence,
                'fix': fix
            },
            (not is_now, confidence, started_at, conversation_id, call_index, problem_id)
        ) as example
    from mistakes
    where coalesce(started_at >= getvariable('start')::timestamp, true)
    group by problem_key, pattern, tool_id, action, parameter, intended_tool_id
),

beginnings as (
    select
        problem_key,
        min(started_at) as first_at
    from mistakes
    group by problem_key
)

select
    counted.example['problem_id'] as problem_id,
    counted.problem_ids,
    counted.pattern,
    counted.confidence,
    counted.tool_id,
    counted.action,
    counted.parameter,
    counted.intended_tool_id,
    counted.findings,
    counted.conversations,
    counted.conversations_before,
    counted.unrecovered_conversations,
    counted.wasted_tokens,
    counted.wasted_usd,
    beginnings.first_at,
    coalesce(beginnings.first_at >= getvariable('split')::timestamp, false) as is_first_seen,
    counted.example['conversation_id'] as conversation_id,
    counted.example['call_index'] as call_index,
    counted.example['evidence'] as evidence,
    counted.example['fix'] as fix
from counted
inner join beginnings on counted.problem_key = beginnings.problem_key
order by counted.problem_key;
