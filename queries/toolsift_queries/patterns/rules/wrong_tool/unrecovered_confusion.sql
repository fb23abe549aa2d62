-- A fruitless call after which the agent gave up. It is a finding only if learning/lessons.sql shows that
-- other conversations recover from calls like it by using a sibling.
select
    steps.step,
    'suspected' as confidence,
    false as is_recovered,
    -- What the user asked about is a cue too, unless it is this tool's own subject.
    confusion_cues.cues || if(
        asks.said is null or names_own_word(asks.said, steps.name_words, coalesce(steps.verb, '')),
        [],
        topic_cues(list_sort(stems_of(left(asks.said, 200))))
    ) as cues,
    format('{} {}, and the agent went no further.', steps.name, answer_of(steps.outcome, steps.excerpt)) as evidence,
    format('Have {} name the other tool when it comes up short, or merge the two.', steps.name) as fix
from steps
inner join confusion_cues on steps.step = confusion_cues.step
left join steps as next_call on steps.step + 1 = next_call.step and steps.turn = next_call.turn
left join asks on steps.turn = asks.turn
where
    next_call.step is null and not (steps.is_write and steps.outcome = 'ok')
    -- A search was right if the user named its subject.
    and not (steps.kind = 'search' and list_has_any(stems_of(asks.said), subjects_of(steps.name_words)))
    -- The tool was right if it works once the user has put the value right.
    and steps.step not in (
        select pairs.step from pairs
        where pairs.later_step = pairs.step + 1 and pairs.is_same_operation and pairs.has_later_worked
    )
    -- A read that confirms a deletion is meant to find nothing.
    and steps.step not in (
        select pairs.later_step from pairs
        where pairs.link = 'after_write' and pairs.shares_value
    )
