-- One row per message of the user, the system prompt or the model.
create view messages as
select
    message_steps.conversation_id,  -- Joins `conversations`.
    message_steps.step_index,  -- Its place among the conversation's messages, requests and calls.
    message_steps.thread_index,  -- One agent's run inside the conversation, from 0.
    message_steps.role,  -- `system`, `user` or `assistant`.
    texts.text,  -- Masked. NULL if not recorded.
    message_steps.sent_at  -- UTC, of the first record that holds it.
from message_steps
left join texts using (text_hash);
