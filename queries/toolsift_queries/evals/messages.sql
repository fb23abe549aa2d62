-- One row per message that came before the first call of a sampled conversation. Run after calls.sql.
select
    conversation_id,
    message_steps.role,
    message_steps.text_hash
from message_steps
inner join opening_calls using (conversation_id, thread_index)
where opening_calls.call_index = 0 and message_steps.step_index < opening_calls.step_index
order by conversation_id, message_steps.step_index;
