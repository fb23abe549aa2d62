-- The server's own complaint about an argument. Its words show it, or else the retry does:
-- the same tool worked once an argument was added or took another form. A new value of the same form is a new choice.
with failures as (
    select
        steps.*,
        spaced(steps.said) as spaced_words
    from steps
    where steps.failure in ('validation', 'other')
),

clues as (
    select
        failures.step,
        fields.path,
        fields.kind != 'masked'
        and length(fields.value) > 1
        and contains(failures.said, lower(fields.value)) as is_quoted,
        mentions(failures.spaced_words, regexp_extract(fields.path, '[^.]*$')) as is_named,
        is_named and fields.kind != 'id' and coalesce(fields.role, '') != 'id'
        and prefix(ltrim(failures.spaced_words), ltrim(spaced(fields.path))) as is_subject,
        false as is_reformed,
        false as is_changed
    from failures
    inner join fields on failures.step = fields.step
    where fields.side = 'arguments' and coalesce(fields.role, '') != 'column'
    union all
    select
        failures.step,
        changed.path,
        false as is_quoted,
        mentions(failures.spaced_words, regexp_extract(changed.path, '[^.]*$')) as is_named,
        false as is_subject,
        changed.changes <= 2 and coalesce(changed.role, '') not in ('prose', 'old', 'new') and (
            changed.was.kind is distinct from changed.became.kind
            or (changed.was.shape != changed.became.shape and '' not in (changed.was.shape, changed.became.shape))
        ) as is_reformed,
        true as is_changed
    from failures
    inner join changed_arguments as changed on failures.step = changed.step
),

blamed as (
    select
        step,
        path,
        bool_or(is_quoted or is_named) as is_mentioned,
        bool_or(is_quoted) as is_quoted,
        bool_or(is_named) as is_named,
        bool_or(is_subject) as is_subject,
        bool_or(is_reformed) as is_reformed,
        bool_or(is_changed) as is_changed
    from clues
    group by step, path
    qualify row_number() over (
        partition by step
        order by bool_or(is_changed) desc, bool_or(is_named)::int + bool_or(is_quoted)::int desc, path asc
    ) = 1
),

judged as (
    select
        failures.*,
        blamed.is_changed,
        coalesce(
            if(blamed.is_mentioned or blamed.is_changed, blamed.path, null),
            nullif(
                regexp_extract(
                    failures.excerpt, '(?i)(?:parameter|argument|field|property)s?(?:: \W?| [''"`])(\w+)', 1
                ),
                ''
            )
        ) as blamed_parameter
    from failures
    left join blamed on failures.step = blamed.step
    where
        (
            failures.failure = 'validation' and (failures.outcome = 'error' or blamed.is_changed)
            -- A record that was read may have failed for a reason of its own.
            and (
                failures.is_write or blamed.is_mentioned or blamed.is_changed
                or not contains(coalesce(failures.statuses, ''), '=fail')
            )
        )
        or (blamed.is_reformed and (failures.outcome = 'error' or blamed.is_mentioned))
        -- A business rule also says "must", but no retry mends it.
        or (blamed.is_mentioned and blamed.is_changed and says(failures.said, 'demand'))
        or (blamed.is_changed and says(failures.said, 'range'))
        or (blamed.is_mentioned and failures.outcome = 'error' and failures.http_status = '400')
        or (
            says(failures.said, 'demand') and if(
                failures.outcome = 'error',
                blamed.is_subject or (blamed.is_named and blamed.is_quoted),
                blamed.is_subject and failures.is_write
            )
        )
)

select
    step,
    if(failure = 'validation' or is_changed, 'confirmed', 'suspected') as confidence,
    blamed_parameter as parameter,
    format('{} {}.', name, answer_of('error', excerpt))
    || if(is_changed, format(' It worked once {} was changed.', blamed_parameter), '') as evidence,
    format(
        'Put what the server demands of {} into the schema of {}, with an example, so that the model sees it first.',
        coalesce(blamed_parameter, 'its arguments'), name
    ) as fix
from judged
