-- The user asks about what another offered search covers. The agent searches elsewhere, finds nothing and stops.
with lone_searches as (
    select
        steps.step,
        steps.name,
        steps.tool_id,
        steps.action,
        steps.terms,
        steps.menu_hash,
        steps.outcome,
        steps.excerpt,
        subjects_of(stripped(left(asks.said, 200), 'in_passing')) as asked
    from steps
    inner join topics using (operation_key)
    inner join asks on steps.turn = asks.turn
    left join steps as previous_call on steps.step - 1 = previous_call.step and steps.thread = previous_call.thread
    left join steps as next_call
        on
            steps.step + 1 = next_call.step
            and (steps.turn = next_call.turn or (steps.thread = next_call.thread and steps.tool_id = next_call.tool_id))
    where
        steps.kind = 'search' and steps.outcome = 'empty' and previous_call.step is null and next_call.step is null
        and not list_has_any(stems_of(asks.said), topics.subjects)
),

offered as (
    select
        menu_tools.menu_hash,
        tool_directory.tool,
        tool_directory.tool_id,
        regexp_replace(tool_directory.bare_name, '([a-z])([A-Z])', '\1 \2', 'g') as name_words,
        regexp_extract(definitions.description, '^[^.。]{0,120}') as description,
        regexp_matches(definitions.input_schema, '"enum": ?\[[^\]]*"(search|find)"') as has_search_action
    from menu_tools
    inner join tool_directory using (tool_id)
    inner join definitions using (definition_hash)
    where menu_tools.menu_hash in (select lone_searches.menu_hash from lone_searches)
),

searches as (
    select
        menu_hash,
        tool,
        tool_id,
        subjects_of(name_words) as named_after,
        unnest(subjects_of(concat_ws(' ', name_words, description))) as subject
    from offered
    where has_search_action or says(concat_ws(' ', name_words, left(description, 24)), 'searching')
),

siblings as (
    select
        lone_searches.step,
        min(searches.tool) as tool,
        min(searches.tool_id) as tool_id
    from lone_searches
    inner join searches on lone_searches.menu_hash = searches.menu_hash
    where
        searches.tool_id != lone_searches.tool_id and searches.subject in lone_searches.asked
        -- With several values, one of them is the likelier cause.
        and (len(lone_searches.terms) = 1 or searches.subject in searches.named_after)
    group by lone_searches.step
    having count(distinct searches.tool_id) = 1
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
