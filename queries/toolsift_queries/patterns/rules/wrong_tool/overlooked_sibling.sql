-- The user asks for what another offered search is named after. The agent searches elsewhere, finds nothing and stops.
with lone_searches as (
    select
        steps.step,
        steps.name,
        steps.tool_id,
        steps.action,
        steps.verb,
        steps.terms,
        steps.menu_hash,
        steps.outcome,
        steps.excerpt,
        regexp_extract(asks.said, getvariable('phrases.sought'), 1) as asked
    from steps
    inner join operations using (operation_key)
    inner join asks on steps.turn = asks.turn
    left join steps as previous_call on steps.step - 1 = previous_call.step and steps.thread = previous_call.thread
    left join steps as next_call on steps.step + 1 = next_call.step and steps.turn = next_call.turn
    where
        steps.kind = 'search' and steps.outcome = 'empty' and previous_call.step is null and next_call.step is null
        and not names_own_word(asks.said, steps.name_words, steps.verb)
        and not list_has_any(
            stems_of(asks.said),
            list_filter(stems_of(operations.description), lambda stem: not prefix(steps.verb, stem))
        )
),

asked_words as (
    select distinct
        step,
        menu_hash,
        unnest(list_transform(regexp_extract_all(asked, '[a-z]{4,}'), lambda word: rtrim(word, 's'))) as word
    from lone_searches
),

-- A sibling's name is the same verb and a subject, or a subject alone where the verb is an action.
offered as (
    select
        menu_tools.menu_hash,
        tool_directory.tool,
        tool_directory.tool_id,
        words_of(regexp_replace(tool_directory.bare_name, '([a-z])([A-Z])', '\1 \2', 'g')) as words
    from menu_tools
    inner join tool_directory using (tool_id)
    where menu_tools.menu_hash in (select lone_searches.menu_hash from lone_searches)
),

offered_words as (
    select
        *,
        unnest(list_transform(words, lambda word: rtrim(word, 's'))) as word
    from offered
    where len(words) <= 2
),

siblings as (
    select
        lone_searches.step,
        min(offered_words.tool) as tool,
        min(offered_words.tool_id) as tool_id
    from asked_words
    inner join offered_words using (menu_hash, word)
    inner join lone_searches using (step)
    where
        offered_words.tool_id != lone_searches.tool_id and asked_words.word != lone_searches.verb
        and if(lone_searches.action is null, lone_searches.verb in offered_words.words, len(offered_words.words) = 1)
        and not contains(array_to_string(lone_searches.terms, ' '), asked_words.word)
    group by lone_searches.step
    having count(distinct offered_words.tool_id) = 1
)

select
    lone_searches.step,
    'suspected' as confidence,
    siblings.tool as intended_tool,
    siblings.tool_id as intended_tool_id,
    false as is_recovered,
    format(
        '{} {}, and the agent never tried {}, whose subject the user had named.',
        lone_searches.name, answer_of(lone_searches.outcome, lone_searches.excerpt), siblings.tool
    ) as evidence,
    format('Have {} name {} when it comes up short, or merge the two.', lone_searches.name, siblings.tool) as fix
from lone_searches
inner join siblings using (step)
