-- An empty or failed call, after which a sibling did the job with the same key value.
with checks_of_writes as (
    select later_step
    from pairs
    where link = 'after_write'
),

swaps as (
    select
        earlier.step,
        earlier.name,
        earlier.outcome,
        earlier.excerpt,
        later.name as later_name,
        later.tool as later_tool,
        later.tool_id as later_tool_id,
        shared_values.value,
        list_filter(
            stems_of(later.name_words) || list_intersect(stems_of(asks.said), stems_of(later_operation.description)),
            lambda stem: stem not in stems_of(concat_ws(' ', earlier.name_words, operation.description, later.verb))
        ) as topics
    from pairs
    inner join shared_values using (step, later_step)
    inner join steps as earlier on pairs.step = earlier.step
    inner join steps as later on pairs.later_step = later.step
    inner join topics as operation on earlier.operation_key = operation.operation_key
    inner join topics as later_operation on later.operation_key = later_operation.operation_key
    left join asks on earlier.turn = asks.turn
    where
        pairs.link = 'after_failure' and not pairs.is_same_operation and pairs.later_step - pairs.step <= 3
        and shared_values.shares_key and shared_values.shares_edit and not later.is_command
        and earlier.failure in ('missing', 'validation', 'other', 'refusal')
        -- An error in unknown words may be an outage, unless it speaks of what was asked or of the sibling's subject,
        -- or the id turns out to be that of another kind of thing.
        and (
            earlier.failure != 'other' or earlier.outcome != 'error' or says(earlier.said, 'wrong_kind')
            or contains(earlier.said, lower(shared_values.value)) or earlier.http_status like '4%'
            or names_own_word(earlier.said, later.name_words, earlier.name_words) or shared_values.renames_key
        )
        and earlier.step not in (select retries.step from retries)
        and (earlier.outcome = 'error' or later.step not in (from checks_of_writes))
        -- A read and then a write is a check before acting; a write and then a read is a look at what went wrong.
        and (earlier.is_write = later.is_write or (earlier.kind = 'other' and later.kind = 'other'))
        -- So may a tool of unknown purpose be, if it has the same subject or takes more.
        and not (
            later.kind = 'other' and (
                len(later.terms) > len(earlier.terms) + 1
                or (earlier.kind != 'other' and list_has_any(stems_of(earlier.name_words), stems_of(later.name_words)))
            )
        )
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
            or (
                earlier.kind = 'search' and later.kind = 'search' and shared_values.shares_all
                and not list_has_any(subjects_of(earlier.name_words), subjects_of(later.name_words))
            )
        )
        -- The user may have asked for both.
        and names_own_word(asks.said, earlier.name_words, later.name_words)::int
        + names_own_word(asks.said, later.name_words, earlier.name_words)::int
        + coalesce(earlier.outcome != 'error' and says(asks.said, 'conjunction'), false)::int < 2
        and not coalesce(
            earlier.outcome != 'error' and says(asks.said, 'conjunction')
            and speaks_of(asks.said, operation.subjects, later_operation.subjects)
            and speaks_of(asks.said, later_operation.subjects, operation.subjects),
            false
        )
    qualify row_number() over (partition by earlier.step order by later.step) = 1
)

select
    swaps.step,
    if(swaps.outcome = 'error', 'confirmed', 'suspected') as confidence,
    swaps.later_tool as intended_tool,
    swaps.later_tool_id as intended_tool_id,
    true as is_recovered,
    confusion_cues.cues || topic_cues(swaps.topics) as cues,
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
