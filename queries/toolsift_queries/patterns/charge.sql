-- One row per wasted call, charged to one finding. A candidate is priced as if it were one.
-- A request that asked for nothing else was wasted too, less the arguments and results that are each call's own.
create or replace temp table charges as
with members as (
    select
        finding,
        is_candidate,
        rank,
        step as first_step,
        pattern,
        unnest(episode[needed + 1:]) as step
    from settled
    where reason is null
),

charged as (
    select
        members.finding,
        members.is_candidate,
        calls.*,
        if(members.is_candidate, 1, count(*) filter (not members.is_candidate) over same_request) as wasted_together
    from (
        from members
        qualify
            is_candidate
            or row_number() over (partition by step, is_candidate order by pattern != 'thrash', rank, first_step) = 1
    ) as members
    inner join numbered_calls as calls on members.step = calls.step
    window same_request as (partition by calls.conversation_id, calls.request_index)
),

request_sizes as (
    select
        conversation_id,
        request_index,
        count(*) as calls
    from batch_calls
    semi join charged using (conversation_id, request_index)
    group by conversation_id, request_index
)

select
    charged.*,  -- noqa: AM04
    coalesce(costs.argument_tokens, 0)
    + coalesce(costs.result_tokens, 0)
    + coalesce(costs.carried_tokens, 0) as call_tokens,
    costs.cost_usd as call_usd,
    if(charged.wasted_together = request_sizes.calls, 1 / request_sizes.calls, 0) as request_share,
    call_tokens + floor(request_share * greatest(
        0,
        coalesce(requests.counted_input_tokens, 0) + coalesce(requests.counted_output_tokens, 0)
        - coalesce(requests.argument_tokens, 0)
        - coalesce(requests.result_tokens, 0)
        - coalesce(requests.carried_tokens, 0)
    ))::bigint as wasted_tokens,
    call_usd + request_share * greatest(
        0,
        requests.cost_usd - coalesce(requests.argument_usd, 0) - coalesce(requests.result_usd, 0)
        - coalesce(requests.carried_usd, 0)
    ) as wasted_usd
from charged
inner join batch_call_costs as costs
    on charged.conversation_id = costs.conversation_id and charged.call_index = costs.call_index
left join request_sizes
    on charged.conversation_id = request_sizes.conversation_id and charged.request_index = request_sizes.request_index
left join batch_request_costs as requests
    on charged.conversation_id = requests.conversation_id and charged.request_index = requests.request_index;

-- One row per finding or candidate, as it is stored.
create or replace temp table priced as
with totals as (
    select
        finding,
        sum(call_tokens) as call_tokens,
        sum(call_usd order by step) as call_usd,
        sum(wasted_tokens) as wasted_tokens,
        sum(wasted_usd order by step) as wasted_usd
    from charges
    group by finding
),

members as (
    select
        finding,
        unnest(episode) as step
    from settled
),

episodes as (
    select
        members.finding,
        list(calls.call_index order by calls.call_index) as call_indexes
    from members
    inner join numbered_calls as calls on members.step = calls.step
    group by members.finding
)

select
    settled.* exclude (finding, step, episode, needed, rank),  -- noqa: AM04
    episodes.call_indexes,
    totals.call_tokens,
    totals.call_usd,
    coalesce(totals.wasted_tokens, 0) as wasted_tokens,
    totals.wasted_usd
from settled
inner join episodes using (finding)
left join totals using (finding);

insert into wasted_calls by name
select
    charges.conversation_id,
    charges.call_index,
    settled.call_index as finding_call_index,
    settled.pattern,
    settled.rule,
    settled.problem_id,
    charges.tool_id,
    charges.target_id,
    charges.action,
    charges.server,
    charges.call_tokens,
    charges.call_usd,
    charges.wasted_tokens,
    charges.wasted_usd,
    charges.started_at,
    charges.agent,
    charges.model,
    charges.label_set
from charges
inner join settled using (finding)
where not charges.is_candidate;

insert into candidates by name
select
    * exclude (is_candidate, reason),  -- noqa: AM04
    false as is_judged
from priced
where is_candidate;

insert into recoveries by name
select
    conversation_id,
    tool_id,
    action,
    cues,
    intended_tool,
    intended_tool_id
from priced
where not is_candidate and len(cues) > 0;
