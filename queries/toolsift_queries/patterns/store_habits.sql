-- What each conversation shows of its tools' habits, for and against. tallies/habits.sql adds it up.
insert into habit_sightings by name
with sightings as (
    -- Values that work for a parameter are ids.
    select
        steps.step,
        'ids for ' || fields.path as habit,
        fields.kind in ('id', 'number') as agrees
    from steps
    inner join argument_fields as fields using (arguments_key)
    where
        steps.outcome = 'ok' and steps.writes is not true and fields.kind in ('id', 'number', 'label', 'email')
        and coalesce(fields.role, 'name') in ('id', 'name')
    union all by name
    -- Values of a shape belong to another tool.
    select
        steps.step,
        shapes.habit,
        confusions.step is not null as agrees,
        confusions.intended_tool,
        confusions.intended_tool_id
    from steps
    inner join key_shapes as shapes using (arguments_key)
    left join chosen as confusions on steps.step = confusions.step and confusions.rule = 'sibling_answered'
    where steps.writes is not true and steps.outcome != 'unknown'
    union all by name
    from write_habits
)

select
    steps.conversation_id,
    steps.tool_id,
    steps.action,
    sightings.habit,
    sightings.intended_tool,
    sightings.intended_tool_id,
    count(*) filter (sightings.agrees) as agreeing_count,
    count(*) filter (not sightings.agrees) as disagreeing_count
from sightings
inner join steps using (step)
group by all;
