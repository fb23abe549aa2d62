-- The time of the newest record that is not in the future. A few minutes are allowed for a fast clock.
with moments as (
    select last_at from summed_calls()
    union all
    select last_at from summed_requests()
)

select max(last_at) as newest_at
from moments
where last_at <= make_timestamp(epoch_us(now())) + interval 10 minute;
