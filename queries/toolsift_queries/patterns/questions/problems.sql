-- One row per problem, the most harmful first. With the variable `muted`, one row per muted problem.
with chosen as (
    from judged_occurrences()
    where
        (reason is not null) = getvariable('muted') and in_scope(started_at, agent, model, label_set)
        and passes('server', server) and passes('pattern', pattern)
        and (getvariable('tool') is null or getvariable('tool') in (tool, tool_id))
)

select
    problem_id,
    min(pattern) as pattern,
    arg_min(rule, (confidence, conversation_id, call_index)) as rule,
    arg_min(title, (confidence, conversation_id, call_index)) as title,
    arg_min(cause, (confidence, conversation_id, call_index)) as cause,
    min(kind) as kind,
    min(tool) as tool,
    min(tool_id) as tool_id,
    min(server) as server,
    min(action) as action,
    min(parameter) as parameter,
    min(intended_tool) as intended_tool,
    min(intended_tool_id) as intended_tool_id,
    min(confidence) as confidence,
    count(*) as findings,
    sum(len(call_indexes)) as calls,
    count(distinct conversation_id) as conversations,
    count(*) filter (is_recovered) as recovered,
    sum(wasted_tokens) as wasted_tokens,
    sum(wasted_usd) as wasted_usd,
    min(started_at) as first_at,
    max(started_at) as last_at,
    arg_min(conversation_id, (confidence, conversation_id, call_index)) as conversation_id,
    arg_min(call_index, (confidence, conversation_id, call_index)) as call_index,
    arg_min(evidence, (confidence, conversation_id, call_index)) as evidence,
    arg_min(fix, (confidence, conversation_id, call_index)) as fix,
    min(reason) as reason
from chosen
group by problem_id
order by conversations desc, wasted_tokens desc nulls last, findings desc, problem_id asc;
