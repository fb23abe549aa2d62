-- One row per step that takes away a tool in use, with the conversations that used one.
-- Among steps of one tally, a conversation is counted at the first alone.
with losses as (
    select unnest(cast(getvariable('losses') as struct(
        tally integer, step integer, tool_id varchar, agent varchar, flow varchar, opener_id varchar
    )[]), recursive := true)
),

first_losses as (
    select
        steps.conversation_id,
        losses.tally,
        min(losses.step) as step
    from tool_steps as steps
    inner join losses
        on
            steps.tool_id = losses.tool_id and steps.opener_id = losses.opener_id
            and steps.agent is not distinct from losses.agent and steps.flow is not distinct from losses.flow
    where in_scope(steps.started_at, steps.agent, steps.model, steps.label_set)
    group by all
)

select
    step,
    count(*) as conversations
from first_losses
group by step;
