-- One row per call of the batch: `tool_calls`, as a user's rule sees it.
select
    calls.conversation_id,
    calls.call_index,
    calls.tool,
    calls.server,
    calls.action,
    arguments.text as arguments,
    results.text as result,
    steps.outcome,
    steps.is_write,
    calls.started_at,
    calls.duration_ms,
    calls.tool_id,
    calls.target_id,
    calls.agent,
    calls.model,
    labels.environment,
    labels.service_version,
    labels.project,
    calls.flow,
    calls.thread_index,
    calls.turn_index,
    calls.step_index,
    calls.request_index,
    calls.call_id,
    calls.trace_id
from numbered_calls as calls
inner join steps on calls.step = steps.step
left join labels on calls.label_set = labels.label_set
left join batch_texts as arguments on calls.arguments_hash = arguments.text_hash
left join batch_texts as results on calls.result_hash = results.text_hash;
