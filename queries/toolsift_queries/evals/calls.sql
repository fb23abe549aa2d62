-- One row per early call of each sampled conversation, with the mistake found in it. Run after openings.sql.
with every_finding as (
    from findings
    union all by name
    from muted_findings
),

mistakes as (
    select
        conversation_id,
        call_index,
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
    mistakes.mistake.pattern,
    mistakes.mistake.parameter,
    mistakes.mistake.intended_tool_id
from calls
semi join openings using (conversation_id)
left join mistakes using (conversation_id, call_index)
where call_index < getvariable('max_calls')
order by conversation_id, call_index;
