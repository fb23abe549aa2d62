-- The user protests, and the agent does the same job with another tool.
with redone as (
    select
        earlier.step,
        earlier.name,
        later.turn,
        later.name as later_name,
        later.tool as later_tool,
        later.tool_id as later_tool_id,
        pairs.is_same_operation,
        asks.text,
        asks.protest,
        earlier.verb = later.verb and names_own_word(asks.said, earlier.name_words, later.name_words) as is_named,
        coalesce(shared_values.shared, 0) as shared
    from pairs
    inner join steps as earlier on pairs.step = earlier.step
    inner join steps as later on pairs.later_step = later.step
    inner join asks on later.turn = asks.turn
    left join shared_values on pairs.step = shared_values.step and pairs.later_step = shared_values.later_step
    where
        pairs.link = 'protest' and later.outcome = 'ok' and earlier.outcome != 'error'
        and (asks.protest = 'correction' or not coalesce(shared_values.is_about_another, false))
        and (
            earlier.is_write = later.is_write
            or ((earlier.is_write or earlier.kind = 'other') and asks.protest = 'correction' and shared > 0)
            or (earlier.is_write and later.kind = 'other' and shared > 0)
        )
        -- A bare "don't" or a grievance counts if it is about what the tool does, and the latter if the job is redone.
        and (
            asks.protest not in ('prohibition', 'grievance')
            or asks.protest = 'grievance' and earlier.is_write and later.is_write and (
                shared_values.shares_all or earlier.verb = later.verb
            )
            or earlier.is_write and names_own_word(
                regexp_extract_all(asks.said, getvariable('phrases.prohibition'))::text,
                earlier.name_words,
                later.name_words
            )
        )
        -- Looking a thing up and then reading it in more detail is no correction.
        and (earlier.is_write or asks.protest = 'correction' or shared_values.shares_all)
    -- Of the calls on each side of the protest: writes before reads, then the pair with most in common, then the last.
    -- An undo comes before the call that was wanted.
    qualify row_number() over (
        partition by later.turn
        order by
            earlier.is_write desc,
            later.is_write desc,
            shared desc,
            earlier.step desc,
            if(later.is_write, -1, 1) * later.step
    ) = 1
)

select
    step,
    if(protest = 'correction' and shared > 0, 'confirmed', 'suspected') as confidence,
    later_tool as intended_tool,
    later_tool_id as intended_tool_id,
    true as is_recovered,
    format('After {} the user said {}, and the agent used {}.', name, quoted(text), later_name) as evidence,
    format(
        'Say in the descriptions of {} and {} how their effects differ, in the words that users use.', name, later_name
    ) as fix
from redone
where not is_same_operation and (shared > 0 or protest = 'correction' or (protest = 'objection' and is_named))
