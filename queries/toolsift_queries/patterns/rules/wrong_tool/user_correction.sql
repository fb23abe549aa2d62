-- The user protests at a call, and the agent at once does the job with another tool.
with handovers as (
    select
        done.step,
        done.conversation_id,
        done.step_index,
        done.name,
        redone.step_index as later_step_index,
        redone.name as later_name,
        redone.tool,
        redone.tool_id,
        done.writes is not false and redone.writes is not false as are_writes
    from steps as done
    inner join steps as redone on done.step + 1 = redone.step and done.thread = redone.thread
    where
        done.turn != redone.turn and done.tool_id != redone.tool_id and done.outcome = 'ok' and redone.outcome = 'ok'
        and (are_writes or done.verb = redone.verb) and not done.runs_code
        and (redone.verb is distinct from 'delete' or done.verb is distinct from 'create')
        and overlap(words_of(done.terms::text), words_of(redone.terms::text)) > 0
)

select
    handovers.step,
    'suspected' as confidence,
    handovers.tool as intended_tool,
    handovers.tool_id as intended_tool_id,
    format(
        'After {}, the user said {}, and the agent used {}.', handovers.name, quoted(texts.text), handovers.later_name
    ) as evidence,
    format('Say in the descriptions of {} and {} how their effects differ.', handovers.name, handovers.later_name)
        as fix
from handovers
inner join batch_messages as messages
    on
        handovers.conversation_id = messages.conversation_id and messages.role = 'user'
        and messages.step_index between handovers.step_index and handovers.later_step_index
inner join batch_texts as texts on messages.text_hash = texts.text_hash
qualify
    row_number() over (partition by handovers.step order by messages.step_index) = 1
    and not says(lower(left(texts.text, 300)), 'change_of_mind')
    and (
        says(lower(left(texts.text, 300)), 'correction')
        -- A bare "no" or "not" is a protest only in a short reply that the agent acts on without asking more.
        or handovers.are_writes and says(lower(left(texts.text, 300)), 'negation')
        and length(texts.text) <= 120 and count(*) over (partition by handovers.step) = 1
    )
