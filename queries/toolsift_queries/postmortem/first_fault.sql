-- One row: the first bad call of a conversation. One in the named trace comes first, and a finding before a failure.
-- With the variable `problem_key`, that problem's first. Run after conversation_span.sql.
select
    faults.problem_key,
    faults.problem_id,
    faults.pattern,
    faults.confidence,
    faults.tool_id,
    faults.action,
    faults.parameter,
    faults.intended_tool_id,
    faults.conversation_id,
    faults.call_index,
    faults.evidence,
    faults.fix,
    faults.is_recovered,
    faults.started_at
from faults
where
    faults.conversation_id = getvariable('conversation_id') and in_span(faults.started_at)
    and passes('problem_key', faults.problem_key)
order by
    faults.call_index not in (
        select calls.call_index from calls
        where
            calls.conversation_id = getvariable('conversation_id') and in_span(calls.started_at)
            and calls.trace_id = getvariable('trace_id')
    ),
    faults.pattern = 'error', faults.call_index, faults.confidence, faults.problem_key, faults.problem_id
limit 1;
