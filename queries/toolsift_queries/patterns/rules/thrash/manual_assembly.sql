-- One listing gives some things, and the agent then lists something for each, to piece together one answer.
-- Paging, walking a file tree, and looking at several kinds of thing are all sound use.
with listings as (
    select
        *,  -- noqa: AM04
        step - row_number() over (partition by turn order by step) as run
    from steps
    where
        verb in ('list', 'search') and outcome in ('ok', 'empty') and not runs_code
        and not regexp_matches(name_words, '\b(dir|directory|folder|files?|ls)\b')
),

runs as (
    select
        *,  -- noqa: AM04
        first_value(result_hash) over in_run as first_result,
        first_value(terms) over in_run as first_terms
    from listings
    window in_run as (partition by turn, run order by step)
    qualify count(*) over (partition by turn, run) >= threshold('listings')
),

-- One row per listing that takes a value from the first one's result.
fed as (
    select
        runs.step,
        list(fields.value order by fields.value) as items
    from runs
    inner join argument_fields as fields using (arguments_key)
    inner join batch_texts as texts on runs.first_result = texts.text_hash
    where
        runs.verb = 'list' and coalesce(fields.role, 'id') in ('id', 'name') and length(fields.value) > 2
        and not list_contains(runs.first_terms, fields.folded) and contains(texts.text, fields.value)
    group by runs.step
)

select
    min(step) as step,
    'suspected' as confidence,
    list(step order by step) as episode,
    1 as needed,
    format(
        '{} listings in a row ({}) were pieced together by hand.',
        count(*), string_agg(distinct name, ', ' order by name)
    ) as evidence,
    format('Let {} filter or search across all of these in one call.', mode(name order by name)) as fix
from runs
left join fed using (step)
group by turn, run
having
    count(distinct fed.items) >= threshold('listings') - 1
    and count(distinct request) >= 3 and count(*) >= 2 * count(distinct operation) - 1
