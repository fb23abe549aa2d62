-- One row per real model request.
create view llm_requests as
select
    conversation_id,  -- As in `tool_calls`.
    request_index,  -- From 0, in the order made.
    model,  -- As recorded.
    provider,  -- As recorded.
    input_tokens,  -- As reported, cached ones included. NULL if not reported.
    cache_read_tokens,  -- The part of the input that was read from the cache.
    cache_write_tokens,  -- The part of the input that was written to the cache.
    cache_write_1h_tokens,  -- The part of those writes that is kept for an hour.
    output_tokens,  -- As reported, reasoning included.
    case
        when input_tokens is null and requests.estimated_input_tokens is not null then counted_input_tokens
    end as estimated_input_tokens,  -- Counted from its messages and menu, where no input was reported.
    case
        when coalesce(input_tokens, requests.estimated_input_tokens) is not null then requests.cost_usd
    end as cost_usd,  -- Of its reported or estimated tokens. NULL without them, or without a price.
    definition_tokens,  -- The part of the input that was tool definitions. NULL if unknown.
    menu_source,  -- `recorded`, `inferred` from an earlier request, or taken from a `catalog`. NULL without a menu.
    is_menu_partial,  -- The recorded list of tools was cut short.
    has_content,  -- Its messages or its output were recorded.
    started_at,  -- UTC. NULL if not recorded.
    duration_ms,  -- NULL without a span.
    agent,  -- The agent's name, or else the service's.
    environment,  -- The deployment environment.
    service_version,  -- The version of the service that made it.
    flow,  -- The job or phase, where the trace labels one.
    thread_index,  -- One agent's run inside the conversation, from 0.
    trace_id,  -- Lower-case hex.
    source  -- The format or dialect that recorded it.
from requests;
