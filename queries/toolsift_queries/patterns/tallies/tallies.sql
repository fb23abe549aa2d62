-- One row per operation, topic and cue.
with worked as (
    select
        coalesce(target_id, tool_id) as tool_id,
        action,
        server,
        'worked' as topic,
        unnest(string_split(value_shapes, e'\n')) as cue
    from calls
),

confused as (
    select
        tool_id,
        action,
        'recovered' as topic,
        unnest(cues) as cue,
        intended_tool,
        intended_tool_id
    from recoveries
    union all by name
    select
        tool_id,
        action,
        'unrecovered' as topic,
        unnest(cues) as cue
    from candidates
    where rule = 'unrecovered_confusion'
)

select
    tool_id,
    action,
    server,
    topic,
    cue,
    intended_tool,
    intended_tool_id,
    count(*) as calls
from (
    from worked
    union all by name
    from confused
) as cues
-- The words of every question that went unanswered would be too many to count.
where not (topic = 'unrecovered' and prefix(cue, 'topic '))
group by all;
