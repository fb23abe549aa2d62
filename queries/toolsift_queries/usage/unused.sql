-- Run after sightings.sql and reasons.sql.

-- One row per offered tool with no call in scope, with a verdict.
create or replace temp table tool_verdicts as
-- A tool that only others call can still leave the menu of the agent or project that was asked about.
with for_others as (
    select tool_id from sightings
    where is_call
    group by tool_id
    having not bool_or(is_own)
),

strongest as (
    select
        tool_id,
        kind,
        is_call,
        sighting_reason(kind, subject, sum(amount), max(last_at)) as reason
    from sightings
    where is_own or tool_id not in (from for_others)
    group by tool_id, kind, subject, is_call, rank
    qualify row_number() over (partition by tool_id order by rank asc, sum(amount) desc, subject asc) = 1
),

facts as (
    select
        evidence.tool_id,
        for_others.tool_id is not null as is_for_others,
        -- To delete is to delete for everyone, so that weighs every agent's chances.
        if(is_for_others, evidence.conversations, evidence.window_conversations) as judged_conversations,
        if(is_for_others, evidence.observed_days, evidence.window_days) as judged_days,
        date_diff('day', evidence.first_offered_at, store_span.window_end) as age_days,
        case
            when evidence.is_dropped then 'dropped'
            when traits.decision <> 'delete' then 'decided'
            when strongest.is_call then strongest.kind
            when traits.consequence is not null then 'consequential'
            when tool_offers.is_deferred then 'deferred'
            when strongest.kind is not null then 'hidden'
            when tool_offers.offers = 0 and evidence.conversations = 0 then 'never_offered'
            -- Its agent has fallen silent, so no later menu shows whether the tool is still there.
            when date_diff('day', evidence.last_offered_at, store_span.last_at) > 30 then 'dropped'
            when
                age_days < getvariable('min_days') and judged_days < getvariable('min_days')
                and evidence.first_offered_at > store_span.first_at + interval 1 day
                then 'new'
            when not is_enough(judged_days, judged_conversations) then 'few'
            when is_for_others then 'others'
            else 'unused'
        end as ground
    from tool_evidence as evidence
    inner join tool_offers using (tool_id)
    inner join tool_traits as traits using (tool_id)
    left join for_others using (tool_id)
    left join strongest using (tool_id)
    cross join store_span
),

verdicts as (
    select
        tool_id,
        ground,
        no_calls(judged_days, judged_conversations) as zero,
        if(getvariable('agent') is null, 'project', 'agent') as asker,
        case
            when ground = 'unused' then 'delete'
            when ground = 'others' then 'remove from this ' || asker || '''s menu'
            when ground = 'new' then 'too new'
            when ground = 'dropped' then 'no longer offered'
            when ground in ('hidden', 'never_offered', 'few') then 'too little evidence'
            else 'keep'
        end as verdict,
        case ground
            when 'dropped' then concat('No longer offered', '; last seen ' || local_day(last_offered_at), '.')
            when 'decided' then zero || ', but ' || traits.decision_note
            when 'consequential'
                then
                    zero || ', but it is ' || if(consequence = 'pinned', 'pinned', 'a ' || consequence || ' tool')
                    || ': a person decides.'
            when 'deferred' then zero || ', but it is deferred and takes no tokens until it is loaded.'
            when 'never_offered' then 'A catalog lists it, but no trace in this window shows it on offer.'
            when 'new' then zero || '; first offered ' || counted(age_days, 'day') || ' before the data ends.'
            when 'few' then zero || '; ' || evidence_needed()
            when 'others' then zero || ' of this ' || asker || '; others call it.'
            when 'unused'
                then
                    zero || inference(is_inferred)
                    || if(is_sent is false, ' It was not in the prompts, so deleting it saves no tokens.', '')
            else strongest.reason
        end as reason,
        if(ground = 'hidden', strongest.kind, null) as doubt
    from facts
    inner join tool_evidence using (tool_id)
    inner join tool_offers using (tool_id)
    inner join tool_traits as traits using (tool_id)
    left join strongest using (tool_id)
)

select
    directory.tool,
    directory.server,
    tool_id,
    verdict,
    reason,
    ground,
    doubt,
    consequence,
    decision,
    offers,
    conversations,
    observed_days,
    first_offered_at,
    last_offered_at,
    last_call_at,
    tokens_per_request,
    definition_tokens as saving_tokens,
    definition_usd as saving_usd,
    -- The highest rate at which so many conversations without a call would still happen one time in twenty.
    if(doubt is null, 1 - pow(0.05, 1 / (nullif(conversations, 0) * getvariable('sample_rate'))), null)
        as max_call_rate,
    getvariable('sample_rate') as sample_rate,
    is_inferred,
    is_partial
from verdicts
inner join tool_evidence using (tool_id)
inner join tool_offers using (tool_id)
inner join tool_traits using (tool_id)
inner join tool_directory as directory using (tool_id)
left join tool_uses using (tool_id)
where passes('server', directory.server)
order by
    list_position(getvariable('verdicts'), verdict) asc, saving_tokens desc nulls last,
    tokens_per_request desc nulls last, tool_id asc;
