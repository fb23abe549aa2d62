-- One row per day and outcome of the matching calls that have a time.
with quarters as (
    select
        time_bucket(interval 15 minute, started_at) as started_at,
        outcome,
        sum(calls) as calls
    from matching_totals
    where started_at is not null
    group by all
)

select
    local_day(started_at) as day,
    outcome,
    sum(calls) as calls
from quarters
group by all
order by day, outcome
