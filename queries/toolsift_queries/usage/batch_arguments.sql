-- One row per distinct text that the batch's calls took as arguments.
select
    text_hash,
    text
from batch_texts
where text is not null and text_hash in (select batch_calls.arguments_hash from batch_calls);
