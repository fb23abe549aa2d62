-- Adds what some conversations show to the running totals, or with the variable `sign` at -1 takes it away.
-- The views `tallied_calls` and `tallied_conversations` say which.
merge into tallies
using (
    with worked as (
        select
            coalesce(target_id, tool_id) as tool_id,
            action,
            server,
            'worked' as topic,
            unnest(string_split(value_shapes, e'\n')) as cue
        from tallied_calls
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
        semi join tallied_conversations using (conversation_id)
        union all by name
        select
            tool_id,
            action,
            'unrecovered' as topic,
            unnest(cues) as cue
        from candidates
        semi join tallied_conversations using (conversation_id)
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
        getvariable('sign') * count(*) as calls
    from (
        from worked
        union all by name
        from confused
    ) as cues
    -- The words of every question that went unanswered would be too many to count.
    where not (topic = 'unrecovered' and prefix(cue, 'topic '))
    group by all
) as changes
    on
        tallies.tool_id = changes.tool_id and tallies.topic = changes.topic and tallies.cue = changes.cue
        and tallies.action is not distinct from changes.action and tallies.server is not distinct from changes.server
        and tallies.intended_tool is not distinct from changes.intended_tool
        and tallies.intended_tool_id is not distinct from changes.intended_tool_id
when matched and tallies.calls + changes.calls = 0 then delete
when matched then update set calls = tallies.calls + changes.calls
when not matched then insert values (
    changes.tool_id, changes.action, changes.server, changes.topic, changes.cue, changes.intended_tool,
    changes.intended_tool_id, changes.calls
);
