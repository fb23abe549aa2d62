-- One row per action of the matching calls, with its outcomes and latency. The row of all actions comes first.
with outcomes as (
    select
        action,
        grouping(action) = 1 as is_total,
        coalesce(sum(calls), 0) as matches,
        coalesce(sum(calls) filter (outcome = 'ok'), 0) as ok_calls,
        coalesce(sum(calls) filter (outcome = 'empty'), 0) as empty_calls,
        coalesce(sum(calls) filter (outcome = 'error'), 0) as error_calls,
        coalesce(sum(calls) filter (outcome = 'unknown'), 0) as unknown_calls
    from matching_totals
    group by rollup (action)
),

action_bands as (
    select
        action,
        latency_band,
        count(*) as calls,
        max(duration_ms) as band_ms
    from matching_calls
    group by all
),

bands as (
    select
        action,
        grouping(action) = 1 as is_total,
        max(band_ms) as band_ms,
        sum(sum(calls)) over (partition by is_total, action order by latency_band)
        / sum(sum(calls)) over (partition by is_total, action) as latency_rank
    from action_bands
    where latency_band is not null
    group by latency_band, rollup (action)
),

latencies as (
    select
        action,
        is_total,
        (min(band_ms) filter (latency_rank >= 0.5) + min(band_ms) filter (latency_rank > 0.5)) / 2 as median_ms,
        min(band_ms) filter (latency_rank >= 0.95) as p95_ms
    from bands
    group by all
)

select
    outcomes.* rename (matches as calls),
    latencies.median_ms,
    latencies.p95_ms
from outcomes
left join latencies on outcomes.is_total = latencies.is_total and outcomes.action is not distinct from latencies.action
order by outcomes.is_total desc, outcomes.matches desc, outcomes.action asc
