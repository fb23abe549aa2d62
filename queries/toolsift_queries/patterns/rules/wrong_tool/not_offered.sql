-- A call to a tool that was not on the menu, or that the framework did not know.
-- One that ran without an error shows only that the recorded menu was cut.
with unknown_calls as (
    from steps
    where
        (not is_offered and (outcome = 'error' or not has_ended))
        or (
            failure = 'unknown_tool'
            and (is_offered is null or is_dispatched)
            and contains(said, lower(coalesce(action, tool)))
        )
),

stand_ins as (
    select
        pairs.step,
        arg_min(later, (not pairs.shares_value, pairs.later_step)) as later
    from pairs
    inner join unknown_calls on pairs.step = unknown_calls.step
    inner join steps as later on pairs.later_step = later.step
    where
        pairs.is_reaction and later.has_worked
        and (pairs.shares_value or list_has_any(words_of(unknown_calls.name_words), words_of(later.name_words)))
    group by pairs.step
)

select
    unknown_calls.step,
    'confirmed' as confidence,
    stand_ins.later.tool as intended_tool,
    stand_ins.later.tool_id as intended_tool_id,
    stand_ins.step is not null as is_recovered,
    format('The agent called {}, which was not among its tools.', unknown_calls.name)
    || coalesce(' It then used ' || stand_ins.later.name || '.', '') as evidence,
    coalesce(
        'Name or describe ' || stand_ins.later.name || ' so that it is the plain choice for this job, and remove any ',
        'Offer it if the job is wanted, or else remove any '
    ) || format('mention of {} from prompts and descriptions.', unknown_calls.name) as fix
from unknown_calls
left join stand_ins on unknown_calls.step = stand_ins.step
