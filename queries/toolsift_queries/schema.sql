-- Derived tables. Each load replaces the rows of the conversations that it touched. All times are UTC.

-- One row per real call, without its texts.
create table calls (
    conversation_id varchar,
    call_index integer,
    thread_index integer,
    turn_index integer,
    step_index integer,
    request_index integer,
    call_id varchar,
    trace_id varchar,
    tool varchar,
    server varchar,
    tool_id varchar,
    action varchar,
    target_id varchar,
    definition_hash bigint,
    target_definition_hash bigint,
    menu_hash bigint,
    is_offered boolean,
    arguments_hash bigint,
    result_hash bigint,
    has_ended boolean,
    is_flagged_error boolean,
    is_scripted boolean,
    is_sampled boolean,
    started_at timestamp,
    duration_ms double,
    agent varchar,
    model varchar,
    label_set bigint,
    flow varchar,
    source varchar,
    is_first_use boolean  -- the first call of its tool in its conversation: count these to count conversations
);

-- One row per real model request.
create table requests (
    conversation_id varchar,
    request_index integer,
    thread_index integer,
    context_index integer,
    step_index integer,
    trace_id varchar,
    model varchar,
    provider varchar,
    input_tokens bigint,
    cache_read_tokens bigint,
    cache_write_tokens bigint,
    cache_write_1h_tokens bigint,
    output_tokens bigint,
    service_tier varchar,
    unknown_usage_keys varchar,
    estimated_input_tokens bigint,
    menu_hash bigint,
    menu_source varchar,
    is_menu_partial boolean,
    has_content boolean,
    call_gap varchar,
    is_sampled boolean,
    dropped_attributes integer,
    has_cut_values boolean,
    started_at timestamp,
    duration_ms double,
    agent varchar,
    label_set bigint,
    flow varchar,
    source varchar,
    is_first_offer boolean  -- the first request with its menu in its conversation
);

-- One row per message, without its text.
create table message_steps (
    conversation_id varchar,
    step_index integer,
    thread_index integer,
    role varchar,
    text_hash bigint,
    sent_at timestamp
);

-- One row per conversation. Its agent, model and labels are those that it began with.
create table conversation_totals (
    conversation_id varchar,
    bundle bigint,
    is_stated_success boolean,  -- read `outcomes`, which also takes a score of 0 or 1 into account
    score double,
    score_name varchar,
    started_at timestamp,
    ended_at timestamp,
    agent varchar,
    model varchar,
    label_set bigint,
    flow varchar,
    calls integer,
    requests integer,
    opening_source varchar,  -- of its first request, or of its first call where it has no request
    opening_server varchar,  -- of that call
    has_user_message boolean,
    has_own_id boolean  -- without one, it is named after its first trace, or by a hash
);

-- One row per conversation with an outcome. A score of 1 is a success only on a scale that ends there.
create view outcomes as
with wider_scales as (
    select distinct score_name from conversation_totals
    where score > 1
),

scored as (
    select
        conversation_id,
        score,
        is_stated_success,
        case
            when score = 0 then false
            when score = 1 and score_name not in (from wider_scales) then true
        end as is_top_score
    from conversation_totals
    where score is not null or is_stated_success is not null
)

-- Grouping tells DuckDB that this has one row a conversation, so a query that reads no outcome skips it.
select
    conversation_id,
    any_value(coalesce(is_stated_success, is_top_score)) as is_success,
    any_value(score) as score
from scored
group by conversation_id;

-- The texts of a list of hashes. Finding their rows first spares unpacking every text in the store.
create macro texts_of(hashes) as table (
    select
        texts.text_hash,
        texts.text
    from texts
    where texts.rowid in (
        select found.rowid from texts as found
        where found.text_hash in (select unnest(cast(hashes as bigint[])))  -- noqa: PRS
    )
);

-- Rows lie in the order of their times. With the variable `span` set to some conversations' first and last moments,
-- `in_span` holds for all their rows, and spares reading most others.
create macro span_of(first_at, last_at) as { 'first_at': first_at, 'last_at': last_at };

create macro in_span(moment) as
moment is null or (moment >= getvariable('span').first_at and moment <= getvariable('span').last_at);

-- The same for the conversations that began in the window.
create macro may_follow_since(moment) as
getvariable('since') is null or moment is null or moment >= getvariable('since');
