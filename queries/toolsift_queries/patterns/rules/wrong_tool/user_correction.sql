-- The user protests, and the agent does the same job with another tool.
with weighed as (
    select
        earlier.step,
        earlier.name,
        earlier.is_write,
        later.step as later_step,
        later.is_write as is_later_write,
        later.turn,
        later.name as later_name,
        later.tool as later_tool,
        later.tool_id as later_tool_id,
        pairs.is_same_operation,
        earlier.tool_id = later.tool_id as is_same_tool,
        asks.text,
        asks.protest,
        coalesce(shared_values.shared, 0) as shared,
        coalesce(shared_values.shares_all, false) as shares_all,
        earlier.verb = later.verb as has_same_verb,
        names_own_word(asks.said, earlier.name_words, later.name_words) as is_named,
        names_own_word(
            regexp_extract_all(asks.said, getvariable('phrases.prohibition'))::text,
            earlier.name_words,
            later.name_words
        ) as is_forbidden,
        speaks_of(first_asks.said, topic.subjects, later_topic.subjects)
        or names_own_word(first_asks.said, earlier.name_words, later.name_words) as was_as_asked,
        speaks_of(first_asks.said, later_topic.subjects, topic.subjects) and not was_as_asked as was_asked_for,
        earlier.kind = 'other' as is_unknown,
        later.kind = 'other' as is_later_unknown,
        coalesce(shared_values.is_about_another, false) as is_about_another,
        -- The first tool is called again, to undo what it did.
        earlier.is_write and bool_or(is_same_tool and shared > 0) over (partition by earlier.step)
        and not bool_and(is_same_tool) over (partition by earlier.step) as is_undone
    from pairs
    inner join steps as earlier on pairs.step = earlier.step
    inner join steps as later on pairs.later_step = later.step
    inner join topics as topic on earlier.operation_key = topic.operation_key
    inner join topics as later_topic on later.operation_key = later_topic.operation_key
    inner join asks on later.turn = asks.turn
    left join asks as first_asks on earlier.turn = first_asks.turn
    left join shared_values on pairs.step = shared_values.step and pairs.later_step = shared_values.later_step
    where pairs.link = 'protest' and later.outcome = 'ok' and earlier.outcome != 'error'
),

redone as (
    from weighed
    where
        (protest = 'correction' or not is_about_another)
        and (
            is_write = is_later_write or ((is_write or is_unknown) and protest = 'correction' and shared > 0)
            or (is_write and is_later_unknown and shared > 0)
        )
        and case
            when protest = 'correction' then true
            -- Looking a thing up and then reading more is no correction, nor is a user's account of what was found.
            when not is_write
                then
                    (protest = 'objection' and shares_all)
                    or (length(text) < 80 and (was_asked_for or (has_same_verb and protest != 'doubt')))
            -- The first request already fitted the second tool, or the first call is taken back.
            when was_asked_for or is_undone then true
            when protest = 'objection' then true
            -- A weaker protest counts if it is about what the tool does, or the very same job is done again.
            else
                is_forbidden or (protest = 'doubt' and is_named)
                or (is_later_write and protest = 'grievance' and (shares_all or has_same_verb))
                or (is_later_write and shares_all and not was_as_asked)
        end
    -- Of the calls on each side of the protest: writes before reads, then the pair with most in common, then the last.
    -- An undo is not the call that was wanted.
    qualify row_number() over (
        partition by turn
        order by
            is_write desc,
            is_later_write desc,
            is_undone and is_same_tool asc,
            shared desc,
            step desc,
            if(is_later_write, -1, 1) * later_step asc
    ) = 1
)

select
    step,
    if(protest = 'correction' and shared > 0, 'confirmed', 'suspected') as confidence,
    later_tool as intended_tool,
    later_tool_id as intended_tool_id,
    true as is_recovered,
    format('After {} the user said {}, and the agent used {}.', name, quoted(text), later_name) as evidence,
    format(
        'Say in the descriptions of {} and {} how their effects differ, in the words that users use.', name, later_name
    ) as fix
from redone
where
    not is_same_operation
    and (shared > 0 or protest = 'correction' or (protest = 'objection' and has_same_verb and is_named))
