-- One row per message that came before the last moment of its conversation. Run after calls.sql.
create or replace temp table moment_messages as
with reaches as (
    select
        conversation_id,
        max(moment_calls.step_index) as last_step
    from moment_calls
    semi join moments using (conversation_id, call_index)
    group by conversation_id
)

select
    conversation_id,
    message_steps.step_index,
    message_steps.thread_index,
    message_steps.role,
    message_steps.text_hash
from message_steps
inner join reaches using (conversation_id)
where message_steps.step_index < reaches.last_step and in_span(message_steps.sent_at);
