-- Arguments that are not a JSON object, for a tool that takes one.
-- If the tool then worked, it is the record that is garbled, or the tool takes plain text.
select
    steps.step,
    'confirmed' as confidence,
    format('The arguments of {} were not a JSON object: {}.', steps.name, quoted(fields.value)) as evidence,
    format(
        'Turn on strict function calling for {}, and answer unparseable arguments with the place of the fault.',
        steps.name
    ) as fix
from steps
inner join argument_fields as fields using (arguments_key)
left join failures using (step)
where
    not steps.is_object and (steps.lacks_object or prefix(fields.value, '{'))
    and (
        not steps.has_ended
        or steps.outcome = 'error' and coalesce(failures.cause, '') not in ('outage', 'denied', 'code')
    )
