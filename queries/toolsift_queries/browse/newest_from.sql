-- One row: the time from which the newest `limit` matching calls run, or NULL if there are fewer.
-- Totals give its day. On rows that lie oldest first, a plain `limit` would have to weigh every one.
set variable newest_day = (
    with days as (
        select
            started_at::date as day,
            sum(sum(calls)) over (order by day desc) as calls_since
        from matching_totals
        where started_at is not null
        group by day
    )

    select max(day)::timestamp from days
    where calls_since >= getvariable('limit')
);

select list_reverse_sort(list(started_at))[getvariable('limit')] as newest_from
from matching_calls
where started_at >= getvariable('newest_day');
