-- A search that found something, the same search by a sibling, and a reply that draws on the second alone.
with second_searches as (
    select
        earlier.step,
        earlier.conversation_id,
        earlier.thread_index,
        earlier.name,
        later.step_index,
        later.name as later_name,
        later.tool as later_tool,
        later.tool_id as later_tool_id,
        shared_values.value,
        content_words(earlier.excerpt) as first_words,
        content_words(later.excerpt) as second_words,
        content_words(concat_ws(' ', asks.said, shared_values.value)) as asked_words
    from pairs
    inner join shared_values using (step, later_step)
    inner join steps as earlier on pairs.step = earlier.step
    inner join steps as later on pairs.later_step = later.step
    left join asks on earlier.turn = asks.turn
    where
        pairs.link = 'second_search' and not pairs.is_same_operation and pairs.later_step = pairs.step + 1
        and earlier.has_worked and shared_values.shares_key
        and not names_own_word(asks.said, earlier.name_words, later.name_words)
),

replies as (
    select
        second_searches.*,
        list_filter(content_words(texts.text), lambda word: word not in second_searches.asked_words) as reply_words
    from second_searches
    asof inner join (from batch_messages where role = 'assistant') as messages
        on
            second_searches.conversation_id = messages.conversation_id
            and second_searches.thread_index = messages.thread_index
            and second_searches.step_index < messages.step_index
    inner join batch_texts as texts on messages.text_hash = texts.text_hash
)

select
    step,
    'suspected' as confidence,
    later_tool as intended_tool,
    later_tool_id as intended_tool_id,
    true as is_recovered,
    format(
        '{0} answered for {2}, but the agent put the same search to {1} and replied from that answer alone.',
        name, later_name, quoted(value)
    ) as evidence,
    format('Merge {} and {} into one search, or say in both descriptions what each covers.', name, later_name) as fix
from replies
where
    len(list_filter(reply_words, lambda word: word in second_words and word not in first_words)) > 0
    and len(list_filter(reply_words, lambda word: word in first_words and word not in second_words)) = 0
