-- One row per real tool call.
create view tool_calls as
-- Grouping tells DuckDB that a hash is unique, so a query that reads no text skips these joins.
with unique_texts as not materialized (
    select
        text_hash,
        any_value(text) as text
    from texts
    group by text_hash
)

select
    calls.conversation_id,  -- The source's own id where it has one.
    calls.call_index,  -- From 0, in the order made.
    calls.tool,  -- As the model named it.
    calls.server,  -- From the span, the name's prefix or a catalog.
    calls.action,  -- The operation inside a merged tool, or the tool behind a dispatcher.
    argument_texts.text as arguments,  -- JSON with sorted keys, masked. NULL if not recorded.
    result_texts.text as result,  -- Out of its envelope, masked. NULL if not recorded.
    calls.outcome,  -- `ok`, `empty`, `error` or `unknown`.
    calls.started_at,  -- UTC. NULL if not recorded.
    calls.duration_ms,  -- NULL without a span.
    calls.tool_id,  -- The same for every spelling of one tool.
    calls.target_id,  -- The `tool_id` that a dispatcher ran.
    calls.is_write,  -- Whether it is meant to change something.
    calls.agent,  -- The agent's name, or else the service's.
    calls.model,  -- The model that asked for it.
    calls.environment,  -- The deployment environment.
    calls.service_version,  -- The version of the service that made it.
    calls.flow,  -- The job or phase, where the trace labels one.
    calls.thread_index,  -- One agent's run inside the conversation, from 0.
    calls.request_index,  -- The request that asked for it. Parallel calls share one.
    calls.call_id,  -- The model's id for it. Means something only inside its conversation.
    calls.trace_id  -- Lower-case hex.
from calls
left join unique_texts as argument_texts on calls.arguments_hash = argument_texts.text_hash
left join unique_texts as result_texts on calls.result_hash = result_texts.text_hash;
