-- A name that was escaped once too often, as in `O\'Neil` or `Caf\303\251`, and that the answer leaves out.
select
    steps.step,
    'suspected' as confidence,
    fields.path as parameter,
    (steps.outcome = 'ok')::integer as needed,
    format('{} was given {} for {}, with stray backslashes.', steps.name, quoted(fields.value), fields.path)
        as evidence,
    format('Have {} say which values of {} it did not find.', steps.name, fields.path) as fix
from steps
inner join argument_fields as fields using (arguments_key)
left join batch_texts as texts on steps.result_hash = texts.text_hash
where
    steps.writes is not true and not steps.runs_code and steps.outcome in ('ok', 'empty')
    and coalesce(fields.role, 'name') in ('id', 'name') and has_stray_escapes(fields.value)
    and not contains(texts.text, fields.value)
