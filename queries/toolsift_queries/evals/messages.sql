-- One row per message that came before the first call of a sampled conversation. Run after openings.sql.
with first_calls as (
    select
        conversation_id,
        thread_index,
        step_index
    from calls
    semi join openings using (conversation_id)
    where call_index = 0
)

select
    conversation_id,
    message_steps.role,
    message_steps.text_hash
from message_steps
inner join first_calls using (conversation_id, thread_index)
where message_steps.step_index < first_calls.step_index
order by conversation_id, message_steps.step_index;
