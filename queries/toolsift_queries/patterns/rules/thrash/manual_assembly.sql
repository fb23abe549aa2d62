-- A run of list and search calls that piece together one answer.
-- Pages of one list count once. Reading records by id, grepping code, and things that the user listed do not count.
with lookups as (
    select
        step,
        turn,
        request_index,
        operation,
        name,
        kind,
        terms,
        handles,
        has_worked
    from steps
    where
        not is_write and has_arguments and outcome != 'unknown' and statement is null and 'pattern' not in roles
        and coalesce(failure, 'missing') in ('missing', 'other')
        and (
            -- A lookup that returns one record is a read by id.
            kind = 'list' or (kind = 'search' and (items is not null or not has_payload))
            or (kind = 'other' and items is not null and not has_payload)
            or (
                verb in ('get', 'fetch', 'describe') and suffix(name_words, 's')
                and items is not null and not has_payload
            )
        )
),

listings as (
    select
        *,
        step - row_number() over in_order as run,
        lag(terms) over in_order as last_terms,
        if(operation = lag(operation) over in_order, string_split(lag(handles) over in_order, ' '), []) as last_handles
    from lookups
    where
        turn in (
            select busy.turn from lookups as busy
            group by busy.turn
            having count(*) >= threshold('listings')
        )
    window in_order as (partition by turn order by step)
),

-- A cursor, whatever its name, is a new value that the last answer held outside its list.
paged as (
    select
        *,
        len(list_filter(terms, lambda term: term != '' and term in last_handles and term not in last_terms)) > 0
            as is_next_page
    from listings
),

runs as (
    select
        turn,
        min(step) as step,
        list(step order by step) as episode,
        list(distinct name order by name) as names,
        list(distinct terms) as questions,
        bool_or(has_worked) as is_recovered
    from paged
    group by turn, run
    having
        count(distinct row(operation, terms)) filter (not is_next_page) >= threshold('listings')
        -- One call each to several tools is a job with several parts, unless they search for the same words.
        and (
            count(distinct row(operation, terms)) > count(distinct operation)
            or count(*) filter (kind = 'search') - count(distinct terms) filter (kind = 'search') >= 2
        )
        and count(distinct coalesce(request_index, -step)) > 1 and bool_or(has_worked)
)

select
    runs.step,
    runs.episode,
    1 as needed,
    'suspected' as confidence,
    runs.is_recovered,
    format(
        '{} calls in a row to {} pieced together one answer.', len(runs.episode), array_to_string(runs.names, ', ')
    ) as evidence,
    format(
        'Let {} take several values, a range or a wider scope, or add a tool that answers this question whole.',
        array_to_string(runs.names, ' or ')
    ) as fix
from runs
left join asks on runs.turn = asks.turn
where not lists_each(asks.said, runs.questions)
