-- One row per day of the store that holds a call or a request, in the user's time zone. Days to come are left out.
-- No total spans more than a UTC day, so its two ends show every local day that it has data on.
with quarter_hours as (
    select epoch_us(unnest([started_at, last_at])) // 900000000 as quarter_hour from summed_calls()
    union
    select period as quarter_hour from summed_requests()
)

select distinct local_day(make_timestamp(quarter_hour * 900000000)) as day
from quarter_hours
where quarter_hour * 900000000 <= epoch_us(now())
order by day;
