-- One row: the changed days that are over, the records changed, and how many those days held when last summed.
-- Today is still being written to.
with due as (
    select distinct unsummed_days.day
    from unsummed_days
    where unsummed_days.day < cast(make_timestamp(epoch_us(now())) as date)
),

held as (
    select calls as records from call_totals
    where period in (from due)
    union all
    select requests as records from request_totals
    where cast(started_at as date) in (from due)
)

select
    (select list(due.day) from due) as due_days,
    (select sum(unsummed_days.records) from unsummed_days) as changed,
    (select coalesce(sum(held.records), 0) from held) as summed_before;
