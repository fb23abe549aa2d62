-- A thing that was not found, whose id or name came from neither the user nor any earlier result.
select
    steps.step,
    'suspected' as confidence,
    failures.field.path as parameter,
    format(
        '{} {} for {} {}, which {}.',
        steps.name, answer_of(steps.outcome, steps.message), failures.field.path, quoted(failures.field.value),
        if(failures.field.origin = 'nowhere', 'no message or result had given', 'is a name and not an id')
    ) as evidence,
    format('Say in the description of {}, and in this error, which tool gives a valid {}.', steps.name, parameter) as fix
from failures
inner join steps using (step)
where failures.cause = 'arguments' and failures.is_absent and failures.field is not null
