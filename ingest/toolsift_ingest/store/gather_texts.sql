-- Adds to the batch the wanted texts that the view `known_texts` has.
insert into batch_texts
select
    text_hash,
    coalesce(respelt_hash, text_hash) as value_hash,
    text,
    tokens,
    is_masked
from known_texts
where text_hash in (select wanted_texts.text_hash from wanted_texts);

create or replace temp table wanted_texts as
from wanted_texts
anti join batch_texts using (text_hash);
