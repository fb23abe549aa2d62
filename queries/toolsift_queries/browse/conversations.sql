-- One row per conversation on one page of those that match a text or an id, newest first.
with matching_messages as (
    select message_steps.conversation_id
    from message_steps
    semi join matching_texts using (text_hash)
    where message_steps.role != 'system' and may_follow_since(message_steps.sent_at)
),

matching_requests as (
    select conversation_id
    from requests
    where trace_id = lower(getvariable('text'))
),

matches as (
    select conversation_id from matching_messages
    union all
    select conversation_id from matching_requests
    union all
    select conversation_id from joined_calls
),

matching_conversations as not materialized (
    from scoped_conversations
    where coalesce(getvariable('text'), getvariable('server')) is null
    union all
    from scoped_conversations
    where
        coalesce(getvariable('text'), getvariable('server')) is not null
        and (
            getvariable('text') is null
            or contains(lower(conversation_id), lower(getvariable('text')))
            or conversation_id in (select matches.conversation_id from matches)
        )
        and (
            getvariable('server') is null
            or conversation_id in (select scoped_calls.conversation_id from scoped_calls)
        )
),

page as materialized (
    select
        conversation_id,
        started_at,
        agent,
        model,
        calls,
        requests
    from matching_conversations
    order by started_at desc nulls last, conversation_id asc
    limit getvariable('limit') offset getvariable('offset')
),

openings as materialized (
    select
        conversation_id,
        arg_min(message_steps.text_hash, message_steps.step_index) as text_hash
    from message_steps
    inner join page using (conversation_id)
    where message_steps.role = 'user'
    group by conversation_id
),

opening_texts as materialized (
    from texts_of((select list(openings.text_hash) from openings))
),

page_findings as (
    select
        conversation_id,
        list(distinct findings.pattern order by findings.pattern) as patterns
    from findings
    inner join page using (conversation_id)
    group by conversation_id
)

select
    conversation_id,
    local_time(page.started_at) as started_at,
    left(texts.text, getvariable('characters')) as first_message,
    page.agent,
    page.model,
    page.calls,
    page.requests,
    coalesce(page_findings.patterns, []) as patterns,
    (select count(*) from matching_conversations) as matches
from page
left join openings using (conversation_id)
left join opening_texts as texts using (text_hash)
left join page_findings using (conversation_id)
order by page.started_at desc nulls last, conversation_id asc
