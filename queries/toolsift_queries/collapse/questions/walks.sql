-- How often each of the given paths of two to five tools was walked. A path is written from its last tool back.
with paths as (
    select unnest(cast(getvariable('paths') as struct(
        number integer, tool_id varchar, earlier_1 varchar, earlier_2 varchar, earlier_3 varchar, earlier_4 varchar
    )[]), recursive := true)
)

select
    paths.number,
    steps.agent,
    steps.flow,
    steps.opener_id,
    count(*) as walks,
    count(*) filter (where steps.is_first_in_run) as runs,
    count(*) filter (where steps.is_round_trip) as round_trips
from tool_steps as steps
inner join paths on steps.tool_id = paths.tool_id and steps.earlier_1 = paths.earlier_1
where
    in_scope(steps.started_at, steps.agent, steps.model, steps.label_set)
    and (paths.earlier_2 is null or paths.earlier_2 = steps.earlier_2)
    and (paths.earlier_3 is null or paths.earlier_3 = steps.earlier_3)
    and (paths.earlier_4 is null or paths.earlier_4 = steps.earlier_4)
group by all;
