-- One row per early call of each sampled conversation, with the mistake found in it. Run after openings.sql.
create or replace temp table opening_calls as
with every_finding as (
    from findings
    union all by name
    from muted_findings
),

-- Only a muted finding has a reason. Its call is neither clean nor a mistake to learn from.
mistakes as (
    select
        conversation_id,
        call_index,
        bool_and(pattern in ('wrong_tool', 'bad_argument') and is_recovered and reason is null) as is_put_right,
        min_by(
            { 'pattern': pattern, 'parameter': parameter, 'intended_tool_id': intended_tool_id }, (pattern, rule)
        ) as mistake
    from every_finding
    semi join openings using (conversation_id)
    group by conversation_id, call_index
)

select
    conversation_id,
    call_index,
    calls.step_index,
    calls.thread_index,
    calls.turn_index,
    calls.request_index,
    calls.tool,
    calls.tool_id,
    calls.target_id,
    calls.action,
    calls.agent,
    calls.arguments_hash,
    calls.is_write,
    calls.outcome = 'ok' and mistakes.mistake is null as is_clean,
    mistakes.is_put_right,
    mistakes.mistake.pattern,
    mistakes.mistake.parameter,
    mistakes.mistake.intended_tool_id
from calls
semi join openings using (conversation_id)
left join mistakes using (conversation_id, call_index)
where call_index < getvariable('max_calls') and in_span(calls.started_at);
