-- One row: the first bad call in scope. The variables `conversation_id` and `problem_id` narrow it, if they are set.
-- In a conversation, one in the trace `trace_id` comes first, and a finding before a failure.
with traced as (
    select call_index from calls
    where conversation_id = getvariable('conversation_id') and trace_id = getvariable('trace_id')
)

select
    problem_id,
    pattern,
    confidence,
    tool_id,
    action,
    parameter,
    intended_tool_id,
    kind,
    conversation_id,
    call_index,
    evidence,
    fix,
    is_recovered,
    started_at
from problem_occurrences
where
    passes('conversation_id', conversation_id) and passes('problem_id', problem_id)
    and in_scope(started_at, agent, model, label_set) and passes('server', server)
order by
    call_index not in (select traced.call_index from traced),
    pattern = 'failure', started_at, conversation_id, call_index, confidence, problem_id
limit 1;
