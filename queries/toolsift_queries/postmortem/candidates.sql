-- One row per problem seen from the variable `start` on, with its conversations before that too.
-- Its example is the first such conversation.
with placed as (
    select
        problem_key,
        pattern,
        tool_id,
        action,
        parameter,
        intended_tool_id,
        conversation_id,
        started_at,
        coalesce(started_at >= getvariable('start')::timestamp, true) as is_in_range
    from faults
)

select
    problem_key,
    pattern,
    tool_id,
    action,
    parameter,
    intended_tool_id,
    count(distinct conversation_id) filter (is_in_range) as conversations,
    count(distinct conversation_id) filter (not is_in_range) as conversations_before,
    arg_min(conversation_id, (not is_in_range, started_at, conversation_id)) as conversation_id
from placed
group by problem_key, pattern, tool_id, action, parameter, intended_tool_id
having bool_or(is_in_range)
order by problem_key;
