-- Whether a moment is in the period under study, which starts at the variable `split`. With none, every moment is.
create or replace temp macro is_now(moment) as coalesce(moment >= getvariable('split')::timestamp, true);

-- One row per finding in scope. Several rules can catch one mistake, so `problem_key` leaves the rule out.
create or replace temp view mistakes as
select
    to_json([pattern, tool_id, action, intended_tool_id, if(pattern = 'bad_argument', parameter, null)])::varchar
        as problem_key,
    problem_id,
    pattern,
    confidence,
    tool_id,
    action,
    if(pattern = 'bad_argument', parameter, null) as parameter,
    intended_tool_id,
    conversation_id,
    call_index,
    evidence,
    fix,
    is_recovered,
    wasted_tokens,
    wasted_usd,
    started_at,
    is_now(started_at) as is_now,
    agent
from scoped_findings;
