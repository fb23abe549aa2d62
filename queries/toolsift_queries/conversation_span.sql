-- Sets the variable `span` for the conversation in `conversation_id`.
set variable span = (
    select span_of(min(started_at), max(ended_at)) from conversation_totals
    where conversation_id = getvariable('conversation_id')
);
