-- One row per tool, action and habit, with the calls that bear it out and those that go against it.
select
    tool_id,
    action,
    habit,
    intended_tool,
    intended_tool_id,
    sum(agreeing_count) as agreeing_count,
    sum(disagreeing_count) as disagreeing_count
from habit_sightings
group by tool_id, action, habit, intended_tool, intended_tool_id
