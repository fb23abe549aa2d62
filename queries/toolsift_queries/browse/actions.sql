-- One row per action of the matching calls, with its outcomes and latency. The row of all actions comes first.
select
    action,
    grouping(action) = 1 as is_total,
    count(*) as calls,
    count(*) filter (outcome = 'ok') as ok_calls,
    count(*) filter (outcome = 'empty') as empty_calls,
    count(*) filter (outcome = 'error') as error_calls,
    count(*) filter (outcome = 'unknown') as unknown_calls,
    quantile_cont(duration_ms, 0.5) as median_ms,
    quantile_cont(duration_ms, 0.95) as p95_ms
from matching_calls
group by rollup (action)
order by is_total desc, calls desc, action asc
