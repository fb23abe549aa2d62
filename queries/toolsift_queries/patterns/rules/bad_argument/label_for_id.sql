-- A fruitless call that gave a label or an address. It is a finding only if learning/lessons.sql shows that
-- every value that worked for that parameter is an id or a slug.
select
    steps.step,
    'suspected' as confidence,
    subjects.path as parameter,
    [concat_ws(
        e'\t', regexp_extract(subjects.path, '[^.]*$'), subjects.kind,
        if(
            suffix(subjects.label, 'id')
            and subjects.role = 'id'
            and subjects.kind = 'label'
            and subjects.shape != 'Aa',
            'named as an id',
            null
        )
    )] as cues,
    format(
        '{} {} for {} {}, which takes an id.',
        steps.name, answer_of(steps.outcome, steps.excerpt), subjects.path, quoted(subjects.value)
    ) as evidence,
    format(
        'Have {} accept a name for {}, or fail with the valid ids; say in the description where ids come from.',
        steps.name, subjects.path
    ) as fix
from steps
inner join subjects on steps.step = subjects.step
where
    steps.failure in ('missing', 'other') and subjects.kind in ('label', 'email') and subjects.rank in (2, 3)
    and not (steps.kind = 'search' and subjects.role is not distinct from 'name')
    and (steps.failure = 'missing' or not steps.is_write or contains(steps.said, lower(subjects.value)))
