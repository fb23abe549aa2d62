-- One row: the changed days that are over, the records changed, and how many those days held when last summed.
-- Today is still being written to.
with due as (
    select
        unsummed_days.day,
        sum(unsummed_days.records) as records
    from unsummed_days
    where unsummed_days.day < cast(make_timestamp(epoch_us(now())) as date)
    group by unsummed_days.day
    -- The rest wait for the next transaction.
    qualify sum(sum(unsummed_days.records)) over (order by unsummed_days.day) - sum(unsummed_days.records) < 200000
),

held as (
    select calls as records from call_totals
    where period in (select due.day from due)
    union all
    select requests as records from request_totals
    where cast(started_at as date) in (select due.day from due)
)

select
    (select list(due.day) from due) as due_days,
    (select sum(due.records) from due) as changed,
    (select coalesce(sum(held.records), 0) from held) as summed_before;
