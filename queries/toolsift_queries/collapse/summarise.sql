-- Fills tool_steps and run_requests for the conversations of a batch.
create or replace temp table batch_uses as
with labelled as (
    -- A call is judged against the menu of the request that asked for it, so it takes that request's labels.
    select
        made.conversation_id,
        made.call_index,
        made.thread_index,
        made.turn_index,
        made.request_index,
        made.started_at,
        made.model,
        made.label_set,
        coalesce(made.target_id, made.tool_id) as tool_id,
        if(made.target_id is null, null, made.tool_id) as dispatcher_id,
        if(asked.request_index is null, made.agent, asked.agent) as agent,
        if(asked.request_index is null, made.flow, asked.flow) as flow
    from batch_calls as made
    left join batch_requests as asked
        on made.conversation_id = asked.conversation_id and made.request_index = asked.request_index
),

followers as (
    select
        *,
        lag(tool_id) over turn as earlier_1,
        coalesce(request_index != lag(request_index) over turn, true) as is_round_trip,
        row_number() over turn as place,
        count(*) over (turn rows between unbounded preceding and unbounded following) as turn_calls
    from labelled
    window turn as (partition by conversation_id, thread_index, turn_index, agent, flow order by call_index)
)

select
    *,
    lead(place, 1, turn_calls + 1) over turn - place as calls,
    lag(earlier_1, 1) over turn as earlier_2,
    lag(earlier_1, 2) over turn as earlier_3,
    lag(earlier_1, 3) over turn as earlier_4
from followers
where tool_id is distinct from earlier_1
window turn as (partition by conversation_id, thread_index, turn_index, agent, flow order by call_index);

create or replace temp table batch_openers as
select
    conversation_id,
    agent,
    flow,
    arg_min(tool_id, call_index) as opener_id
from batch_uses
group by all;

insert into tool_steps by name
with firsts as (
    select
        conversation_id,
        agent,
        flow,
        tool_id,
        min(call_index) as first_in_run,
        min(min(call_index)) over (partition by conversation_id, tool_id) as first_in_conversation
    from batch_uses
    group by conversation_id, agent, flow, tool_id
)

select
    uses.conversation_id,
    uses.call_index,
    uses.tool_id,
    uses.dispatcher_id,
    uses.calls,
    uses.call_index = firsts.first_in_run as is_first_in_run,
    uses.call_index = firsts.first_in_conversation as is_first_use,
    uses.earlier_1,
    uses.earlier_2,
    uses.earlier_3,
    uses.earlier_4,
    uses.is_round_trip,
    openers.opener_id,
    uses.started_at,
    uses.agent,
    uses.flow,
    uses.model,
    uses.label_set
from batch_uses as uses
inner join firsts
    on
        uses.conversation_id = firsts.conversation_id and uses.tool_id = firsts.tool_id
        and uses.agent is not distinct from firsts.agent and uses.flow is not distinct from firsts.flow
inner join batch_openers as openers
    on
        uses.conversation_id = openers.conversation_id
        and uses.agent is not distinct from openers.agent and uses.flow is not distinct from openers.flow;

insert into run_requests by name
with sums as (
    select
        sent.conversation_id,
        sent.agent,
        sent.flow,
        sent.model,
        costs.family,
        sent.label_set,
        if(costs.menu_fit is null, null, sent.menu_hash) as menu_hash,
        sent.menu_source = 'catalog' as is_from_catalog,
        time_bucket(interval 15 minute, sent.started_at) as quarter,
        min(sent.request_index) as request_index,
        min(sent.started_at) as started_at,
        count(*) as requests,
        bool_or(costs.shows_calls) as shows_calls,
        count(costs.cost_usd) as priced_requests,
        sum(costs.menu_fit) as menu_fit,
        sum(costs.menu_token_usd) as menu_token_usd,
        sum(
            coalesce(costs.counted_input_tokens - coalesce(costs.definition_tokens, 0), 0)
            + coalesce(costs.counted_output_tokens, 0)
        ) as other_tokens,
        sum(costs.cost_usd - coalesce(costs.definition_usd, 0)) as other_usd
    from batch_requests as sent
    left join batch_request_costs as costs
        on sent.conversation_id = costs.conversation_id and sent.request_index = costs.request_index
    group by all
)

select
    sums.* exclude (quarter, request_index),
    openers.opener_id,
    row_number() over (
        partition by sums.conversation_id, sums.agent, sums.flow, sums.menu_hash order by sums.request_index
    ) = 1 as is_first_offer,
    row_number() over (
        partition by sums.conversation_id, sums.agent, sums.flow order by sums.request_index
    ) = 1 as is_first_in_run
from sums
left join batch_openers as openers
    on
        sums.conversation_id = openers.conversation_id
        and sums.agent is not distinct from openers.agent and sums.flow is not distinct from openers.flow;
