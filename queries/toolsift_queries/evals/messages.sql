-- One row per message that came before the first call of a sampled conversation. Run after calls.sql.
create or replace temp table opening_messages as
select
    conversation_id,
    message_steps.step_index,
    message_steps.role,
    message_steps.text_hash
from message_steps
inner join opening_calls using (conversation_id, thread_index)
where
    opening_calls.call_index = 0 and message_steps.step_index < opening_calls.step_index
    and in_span(message_steps.sent_at);
