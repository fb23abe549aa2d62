-- One row: what the window and filters hold, and what they leave out for having no time.
with periods as (
    select
        epoch_us(started_at) // 900000000 as quarter_hour,
        min(started_at) as first_at,
        max(last_at) as last_at,
        sum(calls) as calls,
        0 as requests
    from summed_calls()
    where in_scope(started_at, agent, model, label_set) and passes('server', server)
    group by quarter_hour
    union all
    select
        period as quarter_hour,
        min(started_at) as first_at,
        max(last_at) as last_at,
        0 as calls,
        sum(requests) as requests
    from summed_requests()
    where in_scope(started_at, agent, model, label_set)
    group by period
),

-- No period is longer than a UTC day, so its two ends show every local day that it has data on.
judged as (
    select
        unnest([first_at, last_at]) as moment,
        unnest([calls, 0]) as calls,
        unnest([requests, 0]) as requests,
        first_at <= make_timestamp(epoch_us(now())) + interval 10 minute as is_past
    from periods
)

select
    min(moment) filter (where is_past) as first_at,
    max(moment) filter (where is_past) as last_at,
    count(distinct local_day(moment)) filter (where is_past) as observed_days,
    coalesce(sum(calls), 0) as calls,
    coalesce(sum(requests), 0) as requests,
    (select count(*) from scoped_conversations) as conversations,
    (
        select count(*) from calls
        where started_at is null and passes_filters(agent, model, label_set) and passes('server', server)
    ) as undated_calls,
    coalesce(sum(calls) filter (where not is_past), 0) as future_calls
from judged;
