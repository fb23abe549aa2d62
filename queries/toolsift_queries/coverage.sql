-- One row: what the window and filters hold, and what they leave out for having no time.
with quarter_hours as (
    select
        epoch_us(started_at) // 900000000 as quarter_hour,
        min(started_at) as first_at,
        max(started_at) as last_at,
        count(*) as calls,
        0 as requests
    from scoped_calls
    group by quarter_hour
    union all
    select
        epoch_us(started_at) // 900000000 as quarter_hour,
        min(started_at) as first_at,
        max(started_at) as last_at,
        0 as calls,
        count(*) as requests
    from scoped_requests
    group by quarter_hour
),

judged as (
    select
        first_at,
        last_at,
        calls,
        requests,
        first_at <= make_timestamp(epoch_us(now())) + interval 10 minute as is_past
    from quarter_hours
)

select
    min(first_at) filter (where is_past) as first_at,
    max(last_at) filter (where is_past) as last_at,
    count(distinct local_day(first_at)) filter (where is_past) as observed_days,
    coalesce(sum(calls), 0) as calls,
    coalesce(sum(requests), 0) as requests,
    (select count(*) from scoped_conversations) as conversations,
    (
        select count(*) from calls
        where
            started_at is null and passes('agent', agent) and passes('model', model) and passes('server', server)
            and passes('environment', environment) and passes('service_version', service_version)
    ) as undated_calls,
    coalesce(sum(calls) filter (where not is_past), 0) as future_calls
from judged;
