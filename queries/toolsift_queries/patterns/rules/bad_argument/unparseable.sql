-- Arguments that are not a JSON object, for a tool that takes one.
-- If the tool then worked, it is the record that is garbled, or the tool takes plain text.
select
    steps.step,
    'confirmed' as confidence,
    format('The arguments of {} were not a JSON object: {}.', steps.name, quoted(texts.text)) as evidence,
    format(
        'Turn on strict function calling for {}, and answer unparseable arguments with the place of the fault.',
        steps.name
    ) as fix
from steps
inner join numbered_calls on steps.step = numbered_calls.step
inner join batch_texts as texts on numbered_calls.arguments_hash = texts.text_hash
where
    not steps.is_object and not steps.is_free_form
    and (
        regexp_matches(texts.text, '^\s*(\{|```)')
        or (numbered_calls.definition_hash is not null and steps.is_fruitless)
    )
    and coalesce(steps.failure, '') not in ('transient', 'permission')
    and (
        steps.is_fruitless
        or not steps.has_ended
        or (steps.is_brief and not steps.is_structured and not says(steps.said, 'success'))
    )
