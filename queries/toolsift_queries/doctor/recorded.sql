-- One row per source and fact: how many of the source's calls, requests or conversations recorded it.
with call_groups as (
    select
        source,
        definition_hash,
        count(*) as calls,
        count(arguments_hash) as with_arguments,
        -- A failed call's message is recorded even with content off, so it shows nothing about results.
        count(*) filter (where not is_flagged_error) as unfailed,
        count(result_hash) filter (where not is_flagged_error) as with_result,
        count(*) filter (where has_ended and not is_flagged_error) as ended,
        count(*) filter (where is_offered is not false) as offered,
        count(request_index) as with_request,
        count(started_at) as dated
    from scoped_calls
    group by source, definition_hash
),

call_totals as (
    select
        source,
        sum(calls) as calls,
        sum(with_arguments) as with_arguments,
        sum(with_result) as with_result,
        -- A conversation may stop before its last call ends. With no result at all, every call counts.
        case when sum(with_result) > 0 then sum(ended) else sum(unfailed) end as ended,
        coalesce(sum(calls) filter (where definition_hash is not null), 0) as defined,
        sum(offered) as offered,
        sum(case when input_schema is not null or is_hosted or is_free_form then offered else 0 end) as with_schema,
        sum(with_request) as with_request,
        sum(dated) as dated_calls
    from call_groups
    left join definitions using (definition_hash)
    group by source
),

request_totals as (
    select
        source,
        count(*) as requests,
        count(*) filter (where has_content) as with_content,
        count(*) filter (where menu_hash is not null and not is_menu_partial) as with_menu,
        count(input_tokens) as with_usage,
        count(cache_read_tokens) as with_cache,
        count(model) as with_model,
        count(started_at) as dated_requests,
        count(*) filter (where coalesce(dropped_attributes, 0) = 0) as undropped,
        count(*) filter (where has_cut_values is not true) as uncut
    from scoped_requests
    group by source
),

-- A conversation belongs to the source of its first request, or of its first call where it has no request.
openings as (
    select
        source,
        conversation_id,
        trace_id,
        true as has_request
    from scoped_requests
    where request_index = 0
    union all
    select
        source,
        conversation_id,
        trace_id,
        false as has_request
    from scoped_calls
    where call_index = 0 and request_index is null
),

asked as (
    select conversation_id
    from message_steps
    where role = 'user' and text_hash is not null
),

conversation_counts as (
    select
        source,
        count(*) as conversations,
        count(*) filter (where totals.calls > 0) as with_calls,
        count(*) filter (where openings.conversation_id in (from asked)) as with_user_message,
        -- Without an id of its own, a conversation is named after its first trace, or by a hash.
        count(*) filter (
            where openings.conversation_id != trace_id
            or (trace_id is null and not regexp_full_match(openings.conversation_id, '[0-9a-f]{16}'))
        ) as with_id
    from openings
    inner join conversation_totals as totals using (conversation_id)
    where has_request or totals.requests = 0
    group by source
),

facts as (
    select
        source,
        coalesce(requests, calls) as observed,
        case when requests is null then 'calls' else 'requests' end as observed_unit,
        unnest([
            -- With content on, a conversation with no call is simply one that needed none.
            ('tool_calls', case when with_content + with_calls = 0 and calls is null then 0 end, requests, 'requests'),
            ('model_requests', case when requests is null and with_request = 0 then 0 end, calls, 'calls'),
            ('arguments', with_arguments, calls, 'calls'),
            ('results', with_result, ended, 'calls'),
            ('user_messages', with_user_message, conversations, 'conversations'),
            ('menus', coalesce(with_menu, case when with_request = 0 then defined end), observed, observed_unit),
            ('schemas', with_schema, offered, 'calls'),
            ('usage', with_usage, requests, 'requests'),
            ('cached_tokens', with_cache, with_usage, 'requests'),
            ('models', with_model, requests, 'requests'),
            ('times', coalesce(dated_requests, dated_calls), observed, observed_unit),
            ('conversation_ids', with_id, conversations, 'conversations'),
            ('all_attributes', undropped, requests, 'requests'),
            ('whole_values', uncut, requests, 'requests')
        ]::struct(fact varchar, recorded bigint, total bigint, unit varchar)[], recursive := true) as counted
    from call_totals
    full join request_totals using (source)
    left join conversation_counts using (source)
)

select
    source,
    fact,
    recorded,
    total,
    unit
from facts
where recorded is not null and total > 0
