-- One row per message of the batch: `messages`, as a user's rule sees it.
select
    messages.conversation_id,
    messages.thread_index,
    messages.step_index,
    messages.role,
    texts.text,
    messages.sent_at
from batch_messages as messages
left join batch_texts as texts on messages.text_hash = texts.text_hash;
