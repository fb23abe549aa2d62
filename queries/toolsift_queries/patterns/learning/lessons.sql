-- One row per cue that makes a candidate a finding, from the running totals alone.
create or replace temp table new_lessons as
with worked as (
    select
        tool_id,
        action,
        server,
        split_part(cue, e'\t', 1) as parameter,
        split_part(cue, e'\t', 2) as kind,
        cue,
        calls
    from tallies
    where topic = 'worked'
),

questions as (
    select distinct
        tool_id,
        action,
        server,
        cues[1] as cue,
        split_part(cues[1], e'\t', 1) as parameter,
        split_part(cues[1], e'\t', 2) as kind
    from candidates
    where rule = 'label_for_id'
),

-- An operation's own values decide. Where it has too few, so do those of its server's parameters of the same name.
good_values as (
    select
        questions.tool_id,
        questions.action,
        questions.cue,
        (worked.tool_id = questions.tool_id and worked.action is not distinct from questions.action) as is_own,
        worked.kind in ('id', 'number', 'date') as is_id,
        worked.kind in (questions.kind, 'text') as is_like_it,
        worked.calls
    from questions
    left join worked on questions.parameter = worked.parameter and questions.server is not distinct from worked.server
),

labels as (
    select
        'label_for_id' as rule,
        tool_id,
        action,
        cue
    from good_values
    group by tool_id, action, cue
    having
        (
            sum(calls * (is_own and is_id)::int) >= threshold('good_values')
            and sum(calls * (is_own and is_like_it)::int) <= 0.02 * sum(calls * is_own::int)
        )
        or (
            sum(calls * is_id::int) >= threshold('good_values') and sum(calls * is_like_it::int) <= 0.02 * sum(calls)
            and not bool_or(is_own and is_like_it)
        )
        or (suffix(cue, 'named as an id') and not coalesce(bool_or(is_own and is_like_it), false))
),

-- A cue points to a confusion if calls that have it are recovered from often enough, against those that work or stand.
confusions as (
    select
        'unrecovered_confusion' as rule,
        tool_id,
        action,
        cue,
        arg_min(intended_tool, (-calls, intended_tool_id, intended_tool)) as intended_tool,
        arg_min(intended_tool_id, (-calls, intended_tool_id, intended_tool)) as intended_tool_id
    from tallies
    group by tool_id, action, cue
    having sum(calls) filter (topic = 'recovered') >= threshold('recovered_share') * sum(calls)
)

from labels
union all by name
from confusions;

-- A lesson learnt or unlearnt reopens the candidates of its operation.
update candidates set is_judged = false
from (
    (
        from new_lessons
        except
        from lessons
    )
    union
    (
        from lessons
        except
        from new_lessons
    )
) as changed
where
    candidates.tool_id = changed.tool_id and candidates.action is not distinct from changed.action
    and candidates.is_judged;

delete from lessons;
insert into lessons from new_lessons;
