-- An empty or failed call, after which a sibling did the job with the same key value.
with swaps as (
    select
        earlier.step,
        earlier.name,
        earlier.outcome,
        earlier.excerpt,
        later.name as later_name,
        later.tool as later_tool,
        later.tool_id as later_tool_id,
        shared_values.value
    from pairs
    inner join shared_values using (step, later_step)
    inner join steps as earlier on pairs.step = earlier.step
    inner join steps as later on pairs.later_step = later.step
    left join asks on earlier.turn = asks.turn
    where
        pairs.link = 'after_failure' and not pairs.is_same_operation and pairs.later_step - pairs.step <= 3
        and shared_values.shares_key
        and earlier.failure in ('missing', 'validation', 'other', 'refusal')
        and earlier.step not in (select retries.step from retries)
        -- A read and then a write is a check before acting; a write and then a read is a look at what went wrong.
        and earlier.is_write = later.is_write
        -- A write that was refused and a different write after it are two jobs.
        and (
            not earlier.is_write or earlier.verb = later.verb or shared_values.key_rank = 1
            or (earlier.failure in ('missing', 'validation') and earlier.kind = later.kind and earlier.kind != 'create')
            or (earlier.failure = 'missing' and shared_values.shares_all and later.kind != 'create')
        )
        and (earlier.failure != 'refusal' or earlier.verb = later.verb)
        -- An empty list for something that the agent itself looked up is one stop in a survey of it.
        and (
            earlier.outcome = 'error' or shared_values.key_rank = 1 or earlier.items is null and earlier.kind != 'list'
            or contains(asks.said, lower(shared_values.value))
        )
        and not asks_for_both(asks.said, earlier.name_words, later.name_words)
    qualify row_number() over (partition by earlier.step order by later.step) = 1
)

select
    swaps.step,
    if(swaps.outcome = 'error', 'confirmed', 'suspected') as confidence,
    swaps.later_tool as intended_tool,
    swaps.later_tool_id as intended_tool_id,
    true as is_recovered,
    confusion_cues.cues,
    format(
        '{} {} for {}; then {} worked with the same value.',
        swaps.name, answer_of(swaps.outcome, swaps.excerpt), quoted(swaps.value), swaps.later_name
    ) as evidence,
    format(
        'Merge {0} and {1}, or say in both descriptions what each covers and have {0} name {1} when it comes up short.',
        swaps.name, swaps.later_name
    ) as fix
from swaps
left join confusion_cues on swaps.step = confusion_cues.step
