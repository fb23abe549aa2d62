-- One row per problem seen from the variable `split` on, with its conversations before that too.
-- Its example is the first such conversation.
with hurt as (
    select
        pattern,
        tool_id,
        action,
        parameter,
        intended_tool_id,
        problem_key,
        conversation_id,
        min(started_at) filter (is_now) as first_at,
        bool_or(is_now) as is_now,
        bool_or(not is_now) as is_before
    from faults
    group by all
)

select
    problem_key,
    pattern,
    tool_id,
    action,
    parameter,
    intended_tool_id,
    count(*) filter (is_now) as conversations,
    count(*) filter (is_before) as conversations_before,
    arg_min(conversation_id, (first_at, conversation_id)) filter (is_now) as conversation_id
from hurt
group by problem_key, pattern, tool_id, action, parameter, intended_tool_id
having bool_or(is_now)
order by problem_key;
