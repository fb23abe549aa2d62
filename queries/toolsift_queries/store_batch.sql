-- Stores a batch's calls, requests, messages and conversations, with the columns that each stage worked out.
-- Rows go in by time, so that a window reads only its own row groups.
insert into calls by name
with first_uses as (
    select arg_min(rowid, call_index) from batch_calls
    group by conversation_id, tool_id
)

select
    batch_calls.*,  -- noqa: AM04
    batch_outcomes.* exclude (conversation_id, call_index),
    batch_call_costs.* exclude (conversation_id, call_index),
    batch_calls.rowid in (from first_uses) as is_first_use
from batch_calls
left join batch_outcomes using (conversation_id, call_index)
left join batch_call_costs using (conversation_id, call_index)
order by batch_calls.started_at;

insert into requests by name
-- A tool that answered was on the menu, whatever the recorded list says.
with cut_menus as (
    select distinct
        conversation_id,
        batch_calls.menu_hash
    from batch_calls
    inner join batch_outcomes using (conversation_id, call_index)
    where not batch_calls.is_offered and batch_outcomes.outcome in ('ok', 'empty')
),

first_offers as (
    select arg_min(rowid, request_index) from batch_requests
    group by conversation_id, menu_hash
)

select
    batch_requests.* exclude (is_menu_partial),  -- noqa: AM04
    batch_request_costs.* exclude (conversation_id, request_index),
    batch_requests.is_menu_partial or cut_menus.menu_hash is not null as is_menu_partial,
    batch_requests.rowid in (from first_offers) as is_first_offer
from batch_requests
left join batch_request_costs using (conversation_id, request_index)
left join cut_menus
    on batch_requests.conversation_id = cut_menus.conversation_id and batch_requests.menu_hash = cut_menus.menu_hash
order by batch_requests.started_at;

insert into message_steps from batch_messages;

insert into conversation_totals by name
with steps as (
    select
        conversation_id,
        step_index,
        started_at,
        agent,
        model,
        label_set,
        flow,
        source,
        server,
        trace_id,
        if(call_index = 0 and request_index is null, 1, null) as opening_rank,
        true as is_call
    from batch_calls
    union all by name
    select
        conversation_id,
        step_index,
        started_at,
        agent,
        model,
        label_set,
        flow,
        source,
        trace_id,
        if(request_index = 0, 0, null) as opening_rank,
        false as is_call
    from batch_requests
    union all by name
    select
        conversation_id,
        sent_at as started_at,
        role = 'user' and text_hash is not null as is_user_message
    from batch_messages
)

select
    batch_conversations.*,  -- noqa: AM04
    min(steps.started_at) as started_at,
    max(steps.started_at) as ended_at,
    arg_min(steps.agent, steps.step_index) as agent,
    arg_min(steps.model, steps.step_index) as model,
    arg_min(steps.label_set, steps.step_index) as label_set,
    arg_min(steps.flow, steps.step_index) as flow,
    count(*) filter (where steps.is_call) as calls,
    count(*) filter (where not steps.is_call) as requests,
    arg_min(steps.source, steps.opening_rank) as opening_source,
    arg_min_null(steps.server, steps.opening_rank) as opening_server,
    coalesce(bool_or(steps.is_user_message), false) as has_user_message,
    coalesce(
        any_value(conversation_id) != arg_min_null(steps.trace_id, steps.opening_rank),
        not regexp_full_match(any_value(conversation_id), '[0-9a-f]{16}')
    ) as has_own_id
from steps
inner join batch_conversations using (conversation_id)
group by all;
