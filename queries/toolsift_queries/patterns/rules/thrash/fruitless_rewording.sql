-- A search is put in other words again and again. Either it finds nothing, or it keeps most of its words and nothing
-- is done with what it finds. Things that the user or a result listed are separate searches.
with worded as (
    select
        *,  -- noqa: AM04
        words_of(query) as words
    from steps
    where writes is not true and verb in ('search', 'list')
    qualify count(*) over (partition by turn, operation) >= threshold('rewordings')
),

searches as (
    select
        *,  -- noqa: AM04
        outcome = 'empty'
        and lag(outcome) over earlier = 'empty'
        and step - lag(step) over earlier <= 3 as misses_again,
        coalesce(overlap(words, lag(words) over earlier) >= 0.5, false) as keeps_words,
        regexp_matches(name_words, '\btools?\b') and contains(query, ' ') as seeks_tool,
        step = lag(step) over earlier + 1 and request != lag(request) over earlier and query != lag(query) over earlier
        and (keeps_words and len(words) >= 3 or seeks_tool and contains(lag(query) over earlier, ' ')) as is_reworded,
        step in (select listed.step from listed_items as listed) as is_listed
    from worded
    window earlier as (partition by turn, operation order by step)
),

numbered as (
    select
        *,  -- noqa: AM04
        count(*) filter ((misses_again or is_reworded) is not true)
            over (partition by turn, operation order by step) as run
    from searches
)

select
    min(step) as step,
    'suspected' as confidence,
    list(step order by step) as episode,
    1 as needed,
    format(
        '{} was tried in {} wordings{}, {}.',
        min(name), count(distinct same_call),
        coalesce(', from ' || quoted(arg_min(query, step)) || ' to ' || quoted(arg_max(query, step)), ''),
        if(bool_and(outcome = 'empty'), 'and found nothing', 'and no answer was used before the next')
    ) as evidence,
    format('Have {} say what it searches, and what to try when nothing fits.', min(name)) as fix
from numbered
group by turn, operation, run
having
    count(distinct same_call) filter (outcome = 'empty') >= threshold('rewordings') and count(distinct request) > 1
    and not (bool_and(is_listed) and count(distinct keys) = count(*) and not bool_or(keeps_words))
    -- Research refines its queries too, so it takes one more. A search for a tool has no such use.
    or count(distinct query) filter (is_reworded) >= threshold('rewordings') - bool_or(seeks_tool)::integer
