-- One row per problem seen from the variable `split` on, with its conversations before that too.
-- Its example is the first such conversation.
select
    problem_key,
    pattern,
    tool_id,
    action,
    parameter,
    intended_tool_id,
    count(distinct conversation_id) filter (is_now) as conversations,
    count(distinct conversation_id) filter (not is_now) as conversations_before,
    arg_min(conversation_id, (not is_now, started_at, conversation_id)) as conversation_id
from faults
group by problem_key, pattern, tool_id, action, parameter, intended_tool_id
having bool_or(is_now)
order by problem_key;
