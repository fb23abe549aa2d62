-- Adds to a batch the texts that earlier loads stored.
insert into batch_texts
select
    text_hash,
    coalesce(respelt_hash, text_hash) as value_hash,
    text,
    tokens,
    is_masked
from texts
where text_hash in (select missing_texts.text_hash from missing_texts);
