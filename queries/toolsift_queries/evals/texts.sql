-- One row per text in the variable `hashes`.
select
    text_hash,
    text
from texts_of(getvariable('hashes'));
