-- One row per call that worked, from the newest days that hold `wanted` such calls of its tool.
-- A sample that is drawn from these shows how tools are used today, and its texts lie together in the store.
create or replace temp table recent_days as
with days as (
    select
        tool_id,
        period as day,
        sum(sum(calls) filter (outcome = 'ok')) over (
            partition by tool_id order by period desc nulls last
        ) as calls_since
    from summed_calls()
    where
        outcome in ('ok', 'empty') and in_scope(started_at, agent, model, label_set)
        and passes('server', server)
    group by tool_id, period
)

select
    tool_id,
    max(day) filter (calls_since >= getvariable('wanted')) as first_day,  -- NULL: all of them
    if(max(calls_since) is null, max(day), min(day)) as oldest_day,
    if(max(calls_since) is null, 'empty', 'ok') as outcome  -- Some tools never answer with anything.
from days
group by tool_id;

-- As a constant, it lets DuckDB skip whole row groups.
set variable recent_from = (select min(coalesce(first_day, oldest_day))::timestamp from recent_days);

create or replace temp view recent_calls as
select calls.*  -- noqa: AM04
from scoped_calls as calls
inner join recent_days on calls.tool_id = recent_days.tool_id
where
    calls.outcome = recent_days.outcome
    and (calls.started_at is null or calls.started_at >= getvariable('recent_from'))
    and (recent_days.first_day is null or calls.started_at >= recent_days.first_day);
