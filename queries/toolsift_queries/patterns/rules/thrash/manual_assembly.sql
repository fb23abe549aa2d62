-- One listing after another pieces together an answer that one call could give.
-- Paging, walking a file tree, one parallel batch and one call for each thing that the user named are all sound use.
with listings as (
    select
        *,  -- noqa: AM04
        step - row_number() over (partition by turn order by step) as run
    from steps
    where
        verb = 'list' and outcome in ('ok', 'empty') and not runs_code
        and not regexp_matches(name_words, '\b(dir|directory|folder|files?|ls)\b')
)

select
    min(step) as step,
    'suspected' as confidence,
    list(step order by step) as episode,
    1 as needed,
    format(
        '{} listings in a row ({}) were pieced together by hand.', count(*), string_agg(distinct name, ', ' order by name)
    ) as evidence,
    format('Let {} filter or search across all of these in one call.', mode(name order by name)) as fix
from listings
group by turn, run
having
    count(distinct (operation, terms)) >= threshold('listings') and count(distinct request) >= 3
    and count(distinct (operation, terms)) >= 2 * count(distinct operation)
    and not bool_and(step in (select listed.step from listed_items as listed))
