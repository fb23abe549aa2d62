-- One search put in other words, again and again, to no effect. A short answer that stays the same whatever is asked
-- says "nothing" in any language. Things that the user listed are separate questions.
with lookups as (
    select
        step,
        turn,
        request_index,
        operation,
        name,
        terms,
        roles,
        answer_hash,
        is_brief,
        outcome,
        failure,
        has_worked,
        kind = 'search' or list_has_any(roles, ['query', 'pattern']) as is_search
    from steps
    where
        not is_write and has_arguments and statement is null
        and (is_search or (kind in ('list', 'other') and ('name' in roles or contains(shapes, e'\tlabel\t'))))
),

busy as (
    select
        turn,
        operation
    from lookups
    where is_brief or failure is not null
    group by turn, operation
    having count(*) >= threshold('rewordings')
),

searches as (
    select
        lookups.*,
        coalesce(failure = 'missing' or (is_search and failure = 'other'), false) or (
            is_search and is_brief and outcome = 'ok'
            and count(*) over (partition by turn, operation, answer_hash) >= threshold('rewordings')
        ) as has_missed
    from lookups
    semi join busy using (turn, operation)
),

marked as (
    select
        *,
        count(*) filter (not has_missed) over (partition by turn, operation order by step) as run,
        lead(has_worked) over (partition by turn, operation order by step) as has_next_worked
    from searches
),

runs as (
    select
        turn,
        min(step) as step,
        list(step order by step) as episode,
        list(distinct terms) as wordings,
        arg_min(name, step) as name,
        coalesce(arg_max_null(has_next_worked, step), false) as is_recovered
    from marked
    where has_missed
    group by turn, operation, run
    -- Trying a few patterns is how code is explored.
    having
        count(distinct terms) >= threshold('rewordings') + bool_or('pattern' in roles)::int
        and count(distinct coalesce(request_index, -step)) > 1
        and max(step) - min(step) < if(bool_or('pattern' in roles), 1, 3) * count(*)
),

members as (
    select
        step,
        unnest(episode[:4]) as member
    from runs
),

samples as (
    select
        members.step,
        string_agg(quoted(fields.value), ', ' order by fields.step, fields.path) as wordings
    from members
    inner join fields on members.member = fields.step
    where fields.side = 'arguments' and fields.role in ('query', 'pattern')
    group by members.step
)

select
    runs.step,
    runs.episode,
    1 as needed,
    'confirmed' as confidence,
    runs.is_recovered,
    format('{} was tried {} times in other words, and never found anything', runs.name, len(runs.episode))
    || coalesce(': ' || samples.wordings, '') || '.' as evidence,
    format(
        'Have {} match loosely, and on a miss say what it searched and offer the nearest matches.', runs.name
    ) as fix
from runs
left join samples on runs.step = samples.step
left join asks on runs.turn = asks.turn
where not names_each(asks.said, runs.wordings)
