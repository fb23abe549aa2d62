-- One row per finding or candidate. A call is either a wrong tool or a bad argument, and is in one episode at most.
create or replace temp table settled as
with episodes as (
    select
        *,
        unnest(episode) as member
    from proposals
    where pattern = 'thrash'
),

claims as (
    select
        rule,
        step,
        member,
        arg_min((rule, step), (rank, step)) over (partition by member) = (rule, step) as is_own
    from episodes
),

-- An episode stands if most of its calls are not part of a better one.
standing as (
    select
        rule,
        step
    from claims
    group by rule, step
    having avg(is_own::int) > 0.5
),

thrash as (
    select proposals.*
    from proposals
    semi join standing using (rule, step)
    where proposals.pattern = 'thrash'
    qualify row_number() over (partition by proposals.step order by proposals.rank, proposals.evidence) = 1
),

-- In an episode, a guess about one of its calls adds nothing.
single as (
    from proposals
    where
        pattern != 'thrash'
        and (
            confidence = 'confirmed'
            or pattern = 'silent_no_op'
            or step not in (select unnest(thrash.episode) from thrash)
        )
),

certain as (
    from single
    where not is_candidate
    qualify row_number() over (partition by step, pattern = 'silent_no_op' order by rank, parameter, evidence) = 1
),

undecided as (
    from single
    where is_candidate and step not in (select certain.step from certain)
),

mended as (
    select
        certain.step,
        certain.pattern
    from certain
    inner join retries on certain.step = retries.step
    where
        retries.later_step not in (select faulty.step from certain as faulty)
        and (certain.pattern != 'silent_no_op' or retries.shares_value)
),

chosen as (
    from thrash
    union all
    from certain
    union all
    from undecided
)

select
    chosen.* exclude (is_recovered, episode, needed),
    replace(chosen.rule, '_', ' ') as title,
    calls.conversation_id,
    calls.call_index,
    calls.tool,
    calls.server,
    coalesce(calls.target_id, calls.tool_id) as tool_id,
    calls.action,
    calls.started_at,
    calls.agent,
    calls.model,
    calls.label_set,
    coalesce(chosen.episode, [chosen.step]) as episode,
    coalesce(chosen.needed, 0) as needed,
    case
        when coalesce(chosen.is_recovered, chosen.needed = 1 or mended.step is not null) then true
        when steps.excerpt is not null then false
    end as is_recovered,
    calls.tool_id as called_tool_id,
    calls.target_id,
    problem_id_of(
        chosen.pattern, chosen.rule, coalesce(calls.target_id, calls.tool_id), calls.action, chosen.parameter,
        chosen.intended_tool_id
    ) as problem_id,
    mute_reason(
        problem_id,
        chosen.pattern,
        chosen.rule,
        [calls.tool, coalesce(calls.target_id, calls.tool_id)],
        chosen.parameter
    ) as reason,
    row_number() over () as finding
from chosen
inner join numbered_calls as calls on chosen.step = calls.step
inner join steps on chosen.step = steps.step
left join mended on chosen.step = mended.step and chosen.pattern = mended.pattern;
