-- One row per tool that was called or dispatched to, or per action of one, the busiest first.
with call_groups as (
    select
        tool_id,
        target_id,
        case when getvariable('by_action') then action end as action,
        sum(calls) as calls,
        sum(if(getvariable('by_action'), first_action_calls, first_use_calls)) as conversations,
        sum(first_dispatch_calls) as dispatch_conversations,
        sum(if(outcome = 'ok', calls, 0)) as ok_calls,
        sum(if(outcome = 'empty', calls, 0)) as empty_calls,
        sum(if(outcome = 'error', calls, 0)) as error_calls,
        sum(if(has_ended, calls, 0)) as ended_calls,
        min(started_at) as first_call_at,
        max(last_at) as last_call_at
    from summed_calls()
    where in_scope(started_at, agent, model, label_set)
    group by all
),

-- Only latency needs every call, so it is left out unless the variable `with_latency` asks.
bands as (
    select
        tool_id,
        target_id,
        case when getvariable('by_action') then action end as action,
        latency_band,
        count(*) as timed_calls,
        max(duration_ms) as duration_ms
    from calls
    where getvariable('with_latency') and in_scope(started_at, agent, model, label_set)
    group by all
),

stacked as (
    from call_groups
    union all by name
    from bands
    where latency_band is not null
),

-- A dispatched call is a call of the dispatcher and a use of its target.
uses as (
    select
        * exclude (target_id, dispatch_conversations),
        calls as uses
    from stacked
    union all by name
    select
        * exclude (target_id, dispatch_conversations, action)
        replace (target_id as tool_id, 0 as calls, dispatch_conversations as conversations),
        calls as uses
    from stacked
    where target_id <> tool_id
),

ranked as (
    select
        *,
        sum(timed_calls) over (partition by tool_id, action order by latency_band)
        / sum(timed_calls) over (partition by tool_id, action) as latency_rank,
        max(duration_ms) over (partition by tool_id, action, latency_band) as band_ms
    from uses
),

totals as (
    select
        tool_id,
        action,
        sum(calls) as calls,
        sum(uses) as uses,
        -- A conversation that began before the window has its first use outside it.
        greatest(sum(conversations), 1) as conversations,
        sum(ok_calls) as ok_calls,
        sum(empty_calls) as empty_calls,
        sum(error_calls) as error_calls,
        sum(ended_calls) as ended_calls,
        min(band_ms) filter (where latency_rank >= 0.5) as median_ms,
        min(band_ms) filter (where latency_rank >= 0.95) as p95_ms,
        min(first_call_at) as first_call_at,
        max(last_call_at) as last_call_at
    from ranked
    group by all
),

faults as (
    select
        tool_id,
        case when getvariable('by_action') then action end as action,
        count(*) as findings,
        count(*) filter (where pattern = 'wrong_tool') as wrong_tool_calls
    from findings
    where in_scope(started_at, agent, model, label_set)
    group by all
),

-- Findings behind a dispatcher carry the target's name as their action, which the target's row does not.
tool_faults as (
    select
        faults.tool_id,
        totals.action,
        sum(findings) as findings,
        sum(wrong_tool_calls) as wrong_tool_calls
    from faults
    left join totals on faults.tool_id = totals.tool_id and faults.action = totals.action
    group by all
),

everything as (
    select count(*) as conversations
    from scoped_conversations
)

select
    directory.tool,
    directory.server,
    totals.tool_id,
    totals.action,
    calls,
    calls / nullif(sum(calls) over (), 0) as share,
    sum(calls) over busier / nullif(sum(calls) over (), 0) as cumulative_share,
    if(sum(calls) over busier - calls < getvariable('head_share') * sum(calls) over (), 'head', 'tail') as tier,
    uses - calls as dispatched_calls,
    totals.conversations,
    totals.conversations / greatest(everything.conversations, max(totals.conversations) over ()) as conversation_share,
    ok_calls,
    empty_calls,
    error_calls,
    uses - ok_calls - empty_calls - error_calls as unknown_calls,
    -- With content off only failures have a known outcome, so the rate is of all calls that were seen to end.
    error_calls / nullif(greatest(ended_calls, error_calls), 0) as error_rate,
    coalesce(tool_faults.findings, 0) as findings,
    coalesce(tool_faults.wrong_tool_calls, 0) as wrong_tool_calls,
    median_ms,
    p95_ms,
    first_call_at,
    last_call_at
from totals
inner join tool_directory as directory using (tool_id)
left join tool_faults on totals.tool_id = tool_faults.tool_id and totals.action is not distinct from tool_faults.action
cross join everything
where passes('server', directory.server)
window busier as (order by calls desc, uses desc, totals.tool_id asc, totals.action asc rows unbounded preceding)
order by calls desc, uses desc, totals.tool_id asc, totals.action asc;
