-- One row per text in the variable `hashes`.
select
    text_hash,
    text
from texts
where text_hash in (select unnest(cast(getvariable('hashes') as bigint[])));
