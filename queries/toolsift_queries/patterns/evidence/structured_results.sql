-- One row per result that begins or ends as structured values do. The rest is prose, which SQL reads as it is.
select
    text_hash,
    text
from batch_texts
where
    text_hash in (select batch_calls.result_hash from batch_calls)
    and strlen(text) < 2000000
    and regexp_matches(text, '(?:[\]})">]|```|isError=(?:True|False))\s*$');
