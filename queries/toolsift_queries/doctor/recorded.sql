-- One row per source and fact: how many of the source's calls, requests or conversations recorded it.
with call_groups as (
    select
        source,
        definition_hash,
        sum(calls) as calls,
        sum(if(has_arguments_fingerprint, calls, 0)) as with_arguments,
        -- A failed call's message is recorded even with content off, so it shows nothing about results.
        sum(if(not is_flagged_error, calls, 0)) as unfailed,
        sum(if(has_result_fingerprint and not is_flagged_error, calls, 0)) as with_result,
        sum(if(has_ended and not is_flagged_error, calls, 0)) as ended,
        sum(if(is_offered is not false, calls, 0)) as offered,
        sum(requested_calls) as with_request,
        sum(if(started_at is null, 0, calls)) as dated
    from summed_calls()
    where in_scope(started_at, agent, model, label_set) and passes('server', server)
    group by source, definition_hash
),

call_counts as (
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

request_counts as (
    select
        source,
        sum(requests) as requests,
        sum(content_requests) as with_content,
        sum(if(menu_hash is not null and not is_menu_partial, requests, 0)) as with_menu,
        sum(reported_requests) as with_usage,
        sum(cache_requests) as with_cache,
        sum(if(model is null, 0, requests)) as with_model,
        sum(if(started_at is null, 0, requests)) as dated_requests,
        sum(undropped_requests) as undropped,
        sum(uncut_requests) as uncut
    from summed_requests()
    where in_scope(started_at, agent, model, label_set)
    group by source
),

conversation_counts as (
    select
        opening_source as source,
        count(*) as conversations,
        count(*) filter (where calls > 0) as with_calls,
        count(*) filter (where has_user_message) as with_user_message,
        count(*) filter (where has_own_id) as with_id
    from scoped_conversations
    where requests > 0 or passes('server', opening_server)
    group by opening_source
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
    from call_counts
    full join request_counts using (source)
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
