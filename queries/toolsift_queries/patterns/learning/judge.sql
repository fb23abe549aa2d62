-- Judges the open candidates by the new lessons, in place of any earlier verdict on them.
create or replace temp table open_candidates as
from candidates
where not is_judged;

create or replace temp macro is_reopened(its_rule, its_conversation, its_call) as
its_rule in ('label_for_id', 'unrecovered_confusion')
and (its_conversation, its_call) in (select (conversation_id, call_index) from open_candidates);

delete from findings
where is_reopened(rule, conversation_id, call_index);
delete from muted_findings
where is_reopened(rule, conversation_id, call_index);
delete from wasted_calls
where is_reopened(rule, conversation_id, call_index);
update candidates set is_judged = true
where not is_judged;

create or replace temp table priced as
with taught as (
    select
        open_candidates.* exclude (is_judged, intended_tool, intended_tool_id, evidence, problem_id),
        lessons.intended_tool,
        lessons.intended_tool_id,
        open_candidates.evidence || coalesce(
            ' In other conversations, calls like it were put right with ' || lessons.intended_tool || '.', ''
        ) as evidence
    from open_candidates
    inner join lessons
        on
            open_candidates.rule = lessons.rule and open_candidates.tool_id = lessons.tool_id
            and open_candidates.action is not distinct from lessons.action and lessons.cue in open_candidates.cues
    qualify row_number() over (
        partition by open_candidates.conversation_id, open_candidates.call_index
        order by open_candidates.rule desc, lessons.cue asc, open_candidates.parameter asc, open_candidates.evidence asc
    ) = 1
)

select
    *,  -- noqa: AM04
    false as is_candidate,
    problem_id_of(pattern, rule, tool_id, action, parameter, intended_tool_id) as problem_id,
    mute_reason(problem_id, pattern, rule, [tool, tool_id], parameter) as reason
from taught;

insert into wasted_calls by name
select
    conversation_id,
    call_index,
    call_index as finding_call_index,
    pattern,
    rule,
    problem_id,
    called_tool_id as tool_id,
    target_id,
    action,
    server,
    call_tokens,
    call_usd,
    wasted_tokens,
    wasted_usd,
    started_at,
    agent,
    model,
    label_set
from priced
where reason is null;
