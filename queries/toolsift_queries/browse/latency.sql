-- One row per doubling of duration that holds a matching call. The first runs from 0 to 1 ms.
with doublings as (
    select
        cast(floor(log2(greatest(duration_ms, 0.5))) as integer) as doubling,
        count(*) as calls
    from matching_calls
    where duration_ms is not null
    group by all
)

select
    if(doubling < 0, 0, pow(2, doubling)) as from_ms,
    pow(2, doubling + 1) as to_ms,
    calls
from doublings
order by doubling
