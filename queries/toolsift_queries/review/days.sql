-- One row per day that holds a call or a request, in the user's time zone. Days yet to come are left out.
with quarter_hours as (
    select epoch_us(started_at) // 900000000 as quarter_hour from scoped_calls
    union
    select epoch_us(started_at) // 900000000 as quarter_hour from scoped_requests
)

select distinct local_day(make_timestamp(quarter_hour * 900000000)) as day
from quarter_hours
where quarter_hour * 900000000 <= epoch_us(now())
order by day;
