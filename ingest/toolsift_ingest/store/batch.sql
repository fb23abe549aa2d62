-- Temporary tables that hold whole conversations, freshly reconciled, while they are analysed.

-- One row per real call.
create or replace temp table batch_calls (
    conversation_id varchar,
    call_index integer,  -- from 0, in the order made
    thread_index integer,  -- one agent's run; sequence rules stay inside it
    turn_index integer,  -- user messages before it in its thread
    step_index integer,  -- place among the conversation's messages, requests and calls
    request_index integer,  -- the request that asked for it, shared by parallel calls; NULL if not seen
    call_id varchar,
    trace_id varchar,
    tool varchar,  -- as the model named it
    server varchar,
    tool_id varchar,  -- the same for every spelling of one tool: `name` or `server/name`
    action varchar,  -- the operation inside a merged tool, or the name given to a dispatcher
    target_id varchar,  -- the tool_id that a dispatcher ran
    definition_hash bigint,  -- the definition in force, from the menu or else a catalog
    target_definition_hash bigint,  -- the same for the target
    menu_hash bigint,
    is_offered boolean,  -- NULL where no whole, dated menu is known
    arguments_hash bigint,  -- NULL where not recorded
    result_hash bigint,  -- NULL where not recorded
    has_ended boolean,  -- a span or a result shows that it ran
    is_flagged_error boolean,  -- by span status or the provider's flag, not by the result's text
    is_scripted boolean,  -- made by another call's code: the model neither wrote it nor read its result
    is_sampled boolean,  -- its trace says that only a share of the traces is kept
    started_at timestamp,
    duration_ms double,
    agent varchar,
    model varchar,
    label_set bigint,
    flow varchar,
    source varchar
);

-- One row per real model request.
create or replace temp table batch_requests (
    conversation_id varchar,
    request_index integer,
    thread_index integer,
    context_index integer,  -- rises in a thread when its history is cut or summarised
    step_index integer,
    trace_id varchar,
    model varchar,
    provider varchar,
    input_tokens bigint,
    cache_read_tokens bigint,
    cache_write_tokens bigint,
    cache_write_1h_tokens bigint,
    output_tokens bigint,
    service_tier varchar,  -- `batch`, `flex`, `priority`, `fast` or as recorded; NULL for the standard one
    unknown_usage_keys varchar,  -- of reported counts that no column includes, with commas between
    estimated_input_tokens bigint,
    menu_hash bigint,  -- into menu_tools
    menu_source varchar,  -- `recorded`, `inferred` (carried forward) or `catalog`
    is_menu_partial boolean,
    has_content boolean,  -- its messages or output were recorded
    -- Why a call that it made may be missing; NULL where all are accounted for. `unrecorded_call`: it ended in a call
    -- that nothing shows. `cut_output`: a limit cut its output. `unrecorded_output`: nothing shows how it ended.
    call_gap varchar,
    is_sampled boolean,
    dropped_attributes integer,
    has_cut_values boolean,
    started_at timestamp,
    duration_ms double,
    agent varchar,
    label_set bigint,
    flow varchar,
    source varchar
);

-- One row per message of the user, the system prompt or the model.
create or replace temp table batch_messages (
    conversation_id varchar,
    step_index integer,
    thread_index integer,
    role varchar,  -- `system`, `user` or `assistant`
    text_hash bigint,  -- NULL where not recorded
    sent_at timestamp
);

-- One row per conversation.
create or replace temp table batch_conversations (
    conversation_id varchar,
    bundle bigint,  -- the key of one of the traces that it was built from
    is_stated_success boolean,  -- where a source says so in words or as a boolean
    score double,
    score_name varchar
);

-- One row per text that the tables above mention. A load has already put its own texts here.
create temp table if not exists batch_texts as
from texts
where false;
