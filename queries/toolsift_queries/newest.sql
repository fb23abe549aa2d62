-- The time of the newest record that is not in the future. A few minutes are allowed for a fast clock.
with bound as (
    select make_timestamp(epoch_us(now())) + interval 10 minute as latest
)

select greatest(
    (select max(last_at) from summed_calls() where last_at <= (select bound.latest from bound)),
    (select max(last_at) from summed_requests() where last_at <= (select bound.latest from bound))
) as newest_at;
