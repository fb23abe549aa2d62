-- One row per offered tool with no call in scope, with a verdict. Run after evidence.sql and consequences.sql.
-- The first ground that holds decides, and "delete" is what is left when none does.
with ends as (
    select
        first_at,
        last_at,
        least(last_at, getvariable('until')) as window_end
    from store_span
),

-- A call counts against deletion if it is in the window, has no date, or is recent or later than the window.
live_uses as (
    select
        tool_uses.*,
        ends.window_end - to_days(cast(getvariable('quiet_days') as integer)) as quiet_since,
        window_calls > 0 or undated_calls > 0 or coalesce(last_call_at >= quiet_since, false) as is_live,
        agent_calls > 0 or coalesce(agent_undated_calls > 0 or agent_last_call_at >= quiet_since, false)
            as is_live_for_agent
    from tool_uses
    cross join ends
),

aliases as (
    select
        lookalikes.tool_id,
        min(lookalikes.called_id) as called_as
    from lookalikes
    inner join live_uses on lookalikes.called_id = live_uses.tool_id and live_uses.is_live
    group by lookalikes.tool_id
),

-- A dispatcher whose arguments were not recorded may have run anything.
blind_dispatch as (
    select min(tool_id) as dispatcher
    from tool_uses
    inner join tool_directory using (tool_id)
    where
        blind_calls > 0 and regexp_matches(snake_case(bare_name), getvariable('run_words'))
        and regexp_matches(snake_case(bare_name), getvariable('tool_words'))
),

facts as (
    select
        directory.tool,
        directory.server,
        evidence.*,
        tool_offers.* exclude (tool_id),
        uses.last_call_at,
        uses.window_calls,
        uses.undated_calls,
        aliases.called_as,
        blind_dispatch.dispatcher,
        tool_consequences.consequence,
        coalesce(uses.is_live, false) as is_live,
        is_live and getvariable('agent') is not null and not uses.is_live_for_agent as is_for_others,
        -- To delete is to delete for everyone, so that weighs every agent's chances.
        if(is_for_others, evidence.conversations, evidence.window_conversations) as judged_conversations,
        if(is_for_others, evidence.observed_days, evidence.window_days) as judged_days,
        cast(ceil(getvariable('min_conversations') / getvariable('sample_rate')) as bigint) as needed_conversations,
        date_diff('day', evidence.first_offered_at, ends.window_end) as age_days,
        case
            when evidence.is_dropped then 'dropped'
            when is_live and not is_for_others and uses.undated_calls > 0 then 'undated'
            when is_live and not is_for_others and uses.window_calls > 0 then 'filtered'
            when is_live and not is_for_others then 'outside'
            when aliases.called_as is not null then 'alias'
            when tool_consequences.consequence is not null then 'consequential'
            when latest.is_deferred then 'deferred'
            when latest.is_hosted then 'hosted'
            when evidence.has_blind_agent then 'blind'
            when blind_dispatch.dispatcher is not null then 'blind_dispatch'
            when tool_offers.offers = 0 and evidence.conversations = 0 then 'never_offered'
            -- Its agent has fallen silent, so no later menu shows whether the tool is still there.
            when date_diff('day', evidence.last_offered_at, ends.last_at) > 30 then 'dropped'
            when
                age_days < getvariable('min_days') and judged_days < getvariable('min_days')
                and evidence.first_offered_at > ends.first_at + interval 1 day
                then 'new'
            when judged_days < getvariable('min_days') or judged_conversations < needed_conversations then 'few'
            when is_for_others then 'others'
            else 'unused'
        end as ground
    from tool_evidence as evidence
    inner join tool_offers using (tool_id)
    inner join tool_directory as directory using (tool_id)
    inner join tool_versions as latest on evidence.tool_id = latest.tool_id and latest.is_latest
    left join live_uses as uses on evidence.tool_id = uses.tool_id
    left join aliases on evidence.tool_id = aliases.tool_id
    left join tool_consequences on evidence.tool_id = tool_consequences.tool_id
    cross join blind_dispatch
    cross join ends
    where passes('server', directory.server)
),

verdicts as (
    select
        *,
        '0 calls in ' || case
            when judged_days = 0 and judged_conversations > 0 then counted(judged_conversations, 'undated conversation')
            else counted(judged_days, 'observed day') || ' and ' || counted(judged_conversations, 'conversation')
        end as zero,
        case
            when ground = 'unused' then 'delete'
            when ground = 'others' then 'remove from this agent''s menu'
            when ground = 'new' then 'too new'
            when ground = 'dropped' then 'no longer offered'
            when ground in ('hosted', 'blind', 'blind_dispatch', 'never_offered', 'few') then 'too little evidence'
            else 'keep'
        end as verdict,
        case ground
            when 'dropped' then concat('No longer offered', '; last seen ' || local_day(last_offered_at), '.')
            when 'undated' then 'In use: ' || counted(undated_calls, 'call') || ' with no date may be in the window.'
            when 'filtered' then 'In use: ' || counted(window_calls, 'call') || ' outside these filters.'
            when 'outside' then 'In use: last called ' || local_day(last_call_at) || ', outside the window.'
            when 'alias' then 'May be in use: calls recorded as ' || called_as || ' could be this tool.'
            when 'consequential'
                then
                    zero || ', but it is ' || if(consequence = 'pinned', 'pinned', 'a ' || consequence || ' tool')
                    || ': a person decides.'
            when 'deferred' then zero || ', but it is deferred and takes no tokens until it is loaded.'
            when 'hosted' then 'The provider runs it, and traces often leave such calls out.'
            when 'blind'
                then
                    concat('Requests', ' of ' || blind_agent, ' offer it but record neither content nor calls.')
                    || ' See `toolsift doctor`.'
            when 'blind_dispatch' then dispatcher || ' may have run it: its arguments were not recorded.'
            when 'never_offered' then 'A catalog lists it, but no trace in this window shows it on offer.'
            when 'new' then zero || '; first offered ' || counted(age_days, 'day') || ' before the data ends.'
            when 'few'
                then
                    zero || '; a verdict needs ' || counted(getvariable('min_days'), 'day') || ' and '
                    || counted(needed_conversations, 'conversation') || '.'
            when 'others' then zero || ' of this agent; others call it.'
            else zero || if(is_inferred, ', taking it as offered because a catalog lists it.', '.')
        end as reason
    from facts
)

select
    tool,
    server,
    tool_id,
    verdict,
    reason,
    ground,
    consequence,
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
    1 - pow(0.05, 1 / (nullif(conversations, 0) * getvariable('sample_rate'))) as max_call_rate,
    getvariable('sample_rate') as sample_rate,
    is_inferred,
    is_partial
from verdicts
order by
    list_position(getvariable('verdicts'), verdict) asc, saving_tokens desc nulls last,
    tokens_per_request desc nulls last, tool_id asc;
