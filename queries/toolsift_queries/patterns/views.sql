-- Findings, failures and problems, judged when they are asked for: by the whole store's habits, and by the mutes.

-- The reason for which the settings mute a problem, or NULL. A mute's unset fields match anything.
create or replace macro mute_reason(mutes, problem, pattern, rule, tools, parameter) as
list_filter(
    mutes,
    lambda mute: coalesce(mute.problem = problem, true) and coalesce(mute.pattern = pattern, true)
    and coalesce(mute.rule = rule, true) and coalesce(list_contains(tools, mute.tool), true)
    and (mute.parameter is null or mute.parameter = parameter)
)[1].reason;

create or replace macro current_mutes() as table (
    select
        from_json(
            coalesce(getvariable('mutes'), any_value(mutes), '[]'),
            '[{"problem":"text", "pattern":"text", "rule":"text", "tool":"text", "parameter":"text", "reason":"text"}]'
        ) as mutes
    from stored_mutes
);

-- One row per proposed finding that its tool's habits let stand, muted or not.
create or replace macro judged_findings() as table (
    with totals as (
        select
            tool_id,
            action,
            habit,
            sum(agreeing_count) as agreeing,
            sum(agreeing_count + disagreeing_count) as seen,
            arg_max(intended_tool, (agreeing_count, intended_tool_id, intended_tool)) as intended_tool,
            arg_max(intended_tool_id, (agreeing_count, intended_tool_id, intended_tool)) as intended_tool_id
        from habits
        group by tool_id, action, habit
    ),

    judged as (
        select
            proposed.* replace (  -- noqa: AM04
                case
                    when totals.intended_tool_id is null then proposed.problem_id
                    else problem_id_of(pattern, rule, proposed.tool_id, proposed.action, null, totals.intended_tool_id)
                end as problem_id,
                coalesce(proposed.intended_tool, totals.intended_tool) as intended_tool,
                coalesce(proposed.intended_tool_id, totals.intended_tool_id) as intended_tool_id,
                proposed.evidence || coalesce(' Elsewhere ' || totals.intended_tool || ' put such calls right.', '')
                    as evidence,
                if(
                    proposed.habit is null or (
                        coalesce(totals.agreeing, 0) >= proposed.least_agreeing
                        and (coalesce(totals.seen, 0) < 3 or totals.agreeing >= proposed.least_share * totals.seen)
                    ),
                    proposed.confidence, proposed.doubted_confidence
                ) as confidence
            )
        from proposed_findings as proposed
        left join totals
            on
                proposed.tool_id = totals.tool_id and proposed.action is not distinct from totals.action
                and proposed.habit = totals.habit
    )

    select
        judged.* exclude (habit, least_agreeing, least_share, doubted_confidence),  -- noqa: AM04
        if(len(mutes) = 0, null, mute_reason(mutes, problem_id, pattern, rule, [tool, tool_id], parameter)) as reason
    from judged cross join current_mutes()
    where confidence is not null
);

-- One row per mistake. A thrash episode is one, at its first call. Muted problems are left out.
create or replace view findings as
select
    pattern,  -- `wrong_tool`, `bad_argument`, `thrash` or `silent_no_op`.
    rule,  -- The rule that found it.
    confidence,  -- `confirmed` or `suspected`.
    conversation_id,  -- As in `tool_calls`.
    call_index,  -- The call at fault, or the first of an episode.
    tool,  -- As the model named it: behind a dispatcher, its target.
    server,  -- Of that tool.
    evidence,  -- What the trace shows, in a sentence.
    fix,  -- The change to the tool's interface that would prevent it.
    problem_id,  -- Shared by findings of one tool, action, rule and parameter or pair. The same in every store.
    tool_id,  -- The tool that ran: behind a dispatcher, its target.
    action,  -- The operation inside a merged tool, or the name given to a dispatcher.
    parameter,  -- The argument at fault, as a dotted path. NULL if none is.
    intended_tool,  -- For a wrong tool, the right one. NULL if the trace does not show it.
    intended_tool_id,  -- Its `tool_id`.
    call_indexes,  -- Every call of the episode, in order.
    is_recovered,  -- Whether the agent went on to do the job. NULL if results were not recorded.
    wasted_tokens,  -- Spent on its wasted calls. A call is charged to one finding, so these add up.
    wasted_usd,  -- The same in dollars. NULL without a price.
    started_at,  -- UTC. NULL if not recorded.
    agent,  -- As in `tool_calls`.
    model,  -- As in `tool_calls`.
    labels.environment,  -- As in `tool_calls`.
    labels.service_version,  -- As in `tool_calls`.
    labels.project,  -- As in `tool_calls`.
    title,  -- What the rule finds, in plain words.
    label_set  -- Internal.
from judged_findings()
left join labels using (label_set)
where reason is null;

-- One row per finding of a muted problem, with the columns of `findings` and the mute's reason.
create or replace view muted_findings as
from judged_findings()
left join labels using (label_set)
where reason is not null;

-- One row per call that a finding shows was wasted: a faulty call, or any call of an episode but the one needed.
create or replace view wasted_calls as
select
    charged.*,  -- noqa: AM04
    findings.rule,
    findings.problem_id
from charged_calls as charged
inner join findings
    on
        charged.conversation_id = findings.conversation_id and charged.finding_call_index = findings.call_index
        and charged.pattern = findings.pattern;

-- One row per failed call.
create or replace view call_failures as
select
    failed.conversation_id,  -- As in `tool_calls`.
    failed.call_index,  -- As in `tool_calls`.
    failed.problem_id,  -- Shared by the failures of one tool, action and kind. The same in every store.
    failed.tool,  -- As in `findings`.
    failed.tool_id,  -- As in `findings`.
    failed.server,  -- As in `findings`.
    failed.action,  -- As in `findings`.
    coalesce(failed.cause, lessons.cause, failed.likely_cause) as cause,  -- As `failure_cause` in `tool_calls`.
    failed.kind,  -- As `failure_kind` in `tool_calls`.
    failed.message,  -- The start of its error. NULL if not recorded.
    failed.next_step,  -- What the agent did: `retried`, `changed_arguments`, `switched_tool` or `stopped`.
    failed.is_recovered,  -- Whether the agent went on to do the job.
    failed.is_refusal,  -- Whether the user said no.
    failed.started_at,  -- UTC. NULL if not recorded.
    failed.agent,  -- As in `tool_calls`.
    failed.model,  -- As in `tool_calls`.
    failed.label_set  -- Internal.
from failed_calls as failed
left join learnt_causes as lessons using (problem_id);

-- The one definition of a problem's occurrence: a finding, or a failed call that is no wrong tool, no bad argument and
-- no refusal by the user. Muted ones have a reason.
create or replace macro judged_occurrences() as table (
    with found as (from judged_findings()),

    causes (rule, title, fix) as (
        values
        (
            'outage',
            'The tool is down or broken',
            'Check the tool and the service behind it. Retry inside the tool where that is safe.'
        ),
        (
            'denied',
            'Access is denied',
            'Grant the access if it is meant, or else take the tool off this agent''s menu.'
        ),
        (
            'state',
            'The request is refused',
            'State this rule in the tool''s description, or return what the agent needs to check it first.'
        ),
        (
            'code',
            'The agent''s code fails',
            'If it recurs, tell the agent what it keeps getting wrong, or give it a tool for this job.'
        ),
        ('arguments', 'The arguments are refused', 'State this rule in the tool''s schema or description.'),
        ('tool', 'The tool cannot do this job', 'Say in its description what it cannot do.'),
        ('unknown', 'Calls fail', 'Have the error say what went wrong, and what to do next.')
    )

    from found
    union all by name
    select
        failed.* exclude (message, next_step, is_refusal),  -- noqa: AM04
        causes.*,
        'failure' as pattern,
        'confirmed' as confidence,
        failed.tool
        || ' failed'
        || coalesce(' with "' || left(regexp_replace(nullif(failed.message, ''), '\s+', ' ', 'g'), 200) || '"', '')
        || '.'
            as evidence,
        [failed.call_index] as call_indexes,
        mute_reason(mutes, failed.problem_id, 'failure', causes.rule, [failed.tool, failed.tool_id], null) as reason
    from call_failures as failed
    inner join causes on coalesce(failed.cause, 'unknown') = causes.rule
    cross join current_mutes()
    anti join found
        on
            failed.conversation_id = found.conversation_id and failed.call_index = found.call_index
            and found.pattern in ('wrong_tool', 'bad_argument')
    where not failed.is_refusal
);

-- One row per finding and per failure that no finding explains, with the columns of `findings`, `cause` and `kind`.
create or replace view problem_occurrences as
select * exclude (reason)  -- noqa: AM04
from judged_occurrences()
left join labels using (label_set)
where reason is null;

-- One row per call behind a problem.
create or replace view problem_calls as
select
    problem_id,  -- As in `problems()`.
    conversation_id,  -- As in `tool_calls`.
    unnest(call_indexes) as call_index,  -- As in `tool_calls`.
    tool_id,  -- Of the problem.
    server,  -- Of the problem.
    started_at,  -- Of the finding or failure.
    agent,  -- As in `tool_calls`.
    model,  -- As in `tool_calls`.
    label_set  -- Internal.
from problem_occurrences;
