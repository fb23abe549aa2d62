-- One row per conversation on one page of `matching_conversations`, newest first.
with page as materialized (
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

page_outcomes as (
    from outcomes
    where conversation_id in (select page.conversation_id from page)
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
    page_outcomes.is_success,
    coalesce(page_findings.patterns, []) as patterns,
    (select count(*) from matching_conversations) as matches
from page
left join page_outcomes using (conversation_id)
left join openings using (conversation_id)
left join opening_texts as texts using (text_hash)
left join page_findings using (conversation_id)
order by page.started_at desc nulls last, conversation_id asc
