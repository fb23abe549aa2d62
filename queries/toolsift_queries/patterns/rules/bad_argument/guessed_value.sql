-- A thing that was not found, whose id or name came from neither the user nor any earlier result.
select
    steps.step,
    'suspected' as confidence,
    failures.suspect as parameter,
    format(
        '{} {} for {} {}, which {}.',
        steps.name, answer_of(steps.outcome, steps.message), failures.suspect, quoted(failures.suspect_value),
        if(failures.suspect_origin = 'nowhere', 'no message or result had given', 'is a name and not an id')
    ) as evidence,
    format(
        'Say in the description of {}, and in this error, which tool gives a valid {}.', steps.name, failures.suspect
    ) as fix
from failures
inner join steps using (step)
where failures.cause = 'arguments' and failures.is_absent and failures.suspect is not null
