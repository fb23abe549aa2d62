-- One row per tool that ran, or per action of one, the busiest first. A dispatched call belongs to its target.
with totals as (
    select
        coalesce(target_id, tool_id) as tool_id,
        case when getvariable('by_action') then action end as action,
        sum(calls) as calls,
        sum(if(target_id is null, 0, calls)) as dispatched_calls,
        sum(if(getvariable('by_action'), first_action_calls, first_run_calls)) as conversations,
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

-- A window or a filter can leave out the first call of a conversation, so under one they are counted anew.
callers as (
    select
        coalesce(target_id, tool_id) as tool_id,
        case when getvariable('by_action') then action end as action,
        count(distinct hash(conversation_id)) as conversations
    from calls
    where getvariable('is_narrowed') and in_scope(started_at, agent, model, label_set)
    group by all
),

-- Latency needs every call, so it is left out unless the variable `with_latency` asks.
bands as (
    select
        coalesce(target_id, tool_id) as tool_id,
        case when getvariable('by_action') then action end as action,
        latency_band,
        count(*) as calls,
        max(duration_ms) as duration_ms
    from calls
    where getvariable('with_latency') and latency_band is not null and in_scope(started_at, agent, model, label_set)
    group by all
),

ranked_bands as (
    select
        tool_id,
        action,
        duration_ms,
        sum(calls) over (partition by tool_id, action order by latency_band)
        / sum(calls) over (partition by tool_id, action) as latency_rank
    from bands
),

latencies as (
    select
        tool_id,
        action,
        (min(duration_ms) filter (where latency_rank >= 0.5) + min(duration_ms) filter (where latency_rank > 0.5)) / 2
            as median_ms,
        min(duration_ms) filter (where latency_rank >= 0.95) as p95_ms
    from ranked_bands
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

everything as (
    select count(*) as conversations
    from scoped_conversations
)

select
    directory.tool,
    directory.server,
    totals.tool_id,
    totals.action,
    totals.calls,
    totals.calls / sum(totals.calls) over () as share,
    sum(totals.calls) over busier / sum(totals.calls) over () as cumulative_share,
    if(
        sum(totals.calls) over busier - totals.calls < getvariable('head_share') * sum(totals.calls) over (),
        'head', 'tail'
    ) as tier,
    totals.dispatched_calls,
    coalesce(callers.conversations, totals.conversations) as conversations,
    coalesce(callers.conversations, totals.conversations)
    / greatest(everything.conversations, max(coalesce(callers.conversations, totals.conversations)) over ())
        as conversation_share,
    totals.ok_calls,
    totals.empty_calls,
    totals.error_calls,
    totals.calls - totals.ok_calls - totals.empty_calls - totals.error_calls as unknown_calls,
    -- With content off only failures have a known outcome, so the rate is of all calls that were seen to end.
    totals.error_calls / nullif(greatest(totals.ended_calls, totals.error_calls), 0) as error_rate,
    coalesce(faults.findings, 0) as findings,
    coalesce(faults.wrong_tool_calls, 0) as wrong_tool_calls,
    latencies.median_ms,
    latencies.p95_ms,
    totals.first_call_at,
    totals.last_call_at
from totals
inner join tool_directory as directory using (tool_id)
left join callers on totals.tool_id = callers.tool_id and totals.action is not distinct from callers.action
left join latencies on totals.tool_id = latencies.tool_id and totals.action is not distinct from latencies.action
left join faults on totals.tool_id = faults.tool_id and totals.action is not distinct from faults.action
cross join everything
where passes('server', directory.server)
window busier as (order by totals.calls desc, totals.tool_id asc, totals.action asc rows unbounded preceding)
order by totals.calls desc, totals.tool_id asc, totals.action asc;
