-- One row for all conversations that made a call, then one per tool for those that called it and recorded its answer.
select
    null as tool_id,
    count(distinct conversation_id) as conversations,
    count(distinct conversation_id) filter (outcome != 'unknown' and has_arguments) as checked_conversations
from scoped_calls
union all
select
    coalesce(target_id, tool_id) as tool_id,
    count(*) as conversations,
    count(*) filter (outcome != 'unknown' and has_arguments) as checked_conversations
from scoped_calls
where is_first_use
group by coalesce(target_id, tool_id);
