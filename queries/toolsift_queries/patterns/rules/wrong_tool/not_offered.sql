-- A call to a tool that was not on the menu, or that the framework did not know.
-- One that ran without an error shows only that the recorded menu was cut.
with unknown_calls as (
    select steps.*  -- noqa: AM04
    from steps
    left join failures using (step)
    where
        (steps.is_offered is false and not steps.has_ended)
        or (failures.cause = 'tool' and (steps.is_offered is false or says(lower(steps.message), 'unknown_tool')))
),

stand_ins as (
    select
        sequels.step,
        later.tool as intended_tool,
        later.tool_id as intended_tool_id,
        later.name as later_name
    from sequels
    inner join unknown_calls on sequels.step = unknown_calls.step
    inner join steps as later on sequels.later_step = later.step
    where
        sequels.has_worked and not sequels.is_same_tool and sequels.is_same_turn
        and (sequels.takes_keys or overlap(words_of(unknown_calls.name_words), words_of(later.name_words)) > 0.6)
    qualify row_number() over (partition by sequels.step order by sequels.takes_keys desc, later.step asc) = 1
)

select
    step,
    'confirmed' as confidence,
    intended_tool,
    intended_tool_id,
    format('The agent called {}, which was not among its tools.', name)
    || coalesce(' It then used ' || later_name || '.', '') as evidence,
    coalesce(
        'Name or describe ' || later_name || ' so that it is the plain choice for this job, and remove any ',
        'Offer it if the job is wanted, or else remove any '
    ) || format('mention of {} from prompts and descriptions.', name) as fix
from unknown_calls
left join stand_ins using (step)
