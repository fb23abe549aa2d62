-- A search that found something, the same value put to a sibling, and a reply that takes nothing from the first answer.
with second_searches as (
    select
        earlier.step,
        earlier.turn,
        earlier.name,
        later.name as later_name,
        later.tool as later_tool,
        later.tool_id as later_tool_id,
        later.kind as later_kind,
        shared_values.value,
        names_own_word(asks.said, later.name_words, earlier.name_words) as is_later_asked_for,
        contains(lower(earlier.excerpt), lower(shared_values.value))
        or length(earlier.excerpt) >= 400 as may_have_value,
        content_words(earlier.excerpt) as first_words,
        content_words(later.excerpt) as second_words,
        content_words(concat_ws(' ', asks.said, shared_values.value)) as asked_words
    from pairs
    inner join shared_values using (step, later_step)
    inner join steps as earlier on pairs.step = earlier.step
    inner join steps as later on pairs.later_step = later.step
    left join asks on earlier.turn = asks.turn
    where
        pairs.link = 'second_search' and pairs.later_step = pairs.step + 1 and earlier.has_worked
        and shared_values.shares_key and not names_own_word(asks.said, earlier.name_words, later.name_words)
        -- One value put to three or more sources is a survey.
        and earlier.turn not in (
            select surveyed.turn from pairs as others
            inner join steps as surveyed on others.step = surveyed.step
            where others.link = 'second_search' and others.later_step > others.step + 1
        )
),

messages as (
    select
        role,
        text_hash,
        step_index,
        turn_of(
            conversation_id, thread_index,
            count(*) filter (role = 'user') over (partition by conversation_id, thread_index order by step_index)
        ) as turn
    from batch_messages
),

replies as (
    select
        messages.turn,
        content_words(arg_max(texts.text, messages.step_index)) as words
    from messages
    semi join second_searches using (turn)
    inner join batch_texts as texts on messages.text_hash = texts.text_hash
    where messages.role = 'assistant'
    group by messages.turn
),

weighed as (
    select
        second_searches.*,
        list_filter(replies.words, lambda word: word not in asked_words) as new_words,
        len(list_filter(new_words, lambda word: word in first_words and word not in second_words)) > 0 as uses_first,
        len(list_filter(new_words, lambda word: word in second_words and word not in first_words)) > 0 as uses_second
    from second_searches
    inner join replies using (turn)
)

select
    step,
    'suspected' as confidence,
    later_tool as intended_tool,
    later_tool_id as intended_tool_id,
    true as is_recovered,
    format(
        '{0} answered for {2}, but the agent put the same to {1} and used nothing of the first answer.',
        name, later_name, quoted(value)
    ) as evidence,
    format('Merge {} and {} into one search, or say in both descriptions what each covers.', name, later_name) as fix
from weighed
-- To find a thing and then read it is no confusion.
where not uses_first and (not may_have_value or ((uses_second or is_later_asked_for) and later_kind = 'search'))
