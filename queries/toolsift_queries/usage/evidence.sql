-- How many chances each tool had to be seen in use, and whether it is still offered. Run after uses.sql.

-- One row per tool in `tool_offers` with no call in scope.
create or replace temp table tool_evidence as
with idle as (
    select tool_offers.tool_id
    from tool_offers
    left join tool_uses using (tool_id)
    where coalesce(tool_uses.calls, 0) = 0
),

offered as (
    from tools_of(menu_days)
    semi join idle using (tool_id)
),

logged_parts as (
    select
        agent,
        day_part(started_at) as part,
        coalesce(in_window(started_at), false) as is_in_window,
        coalesce(in_scope(started_at, agent, model, label_set), false) as is_in_scope,
        count(*) as conversations,
        min(started_at) as first_at,
        max(started_at) as last_at
    from conversation_totals
    where requests = 0 and calls > 0
    group by all
),

-- A log of calls alone has no requests, so its conversations are the chances of the tools that a catalog lists.
logged_days as (
    select
        agent,
        local_day(part) as day,
        is_in_window,
        is_in_scope,
        sum(conversations) as conversations,
        min(first_at) as first_at,
        max(last_at) as last_at
    from logged_parts
    group by all
),

-- Such a log may be one server's alone, and then it says nothing of another's tools.
logged_tools as (
    select
        catalog_tools.tool_id,
        catalog_tools.agent,
        if(bool_or(catalog_tools.taken_at is null), null, min(catalog_tools.taken_at)) as listed_at
    from catalog_tools
    semi join idle using (tool_id)
    inner join tool_directory as directory using (tool_id)
    where
        coalesce(directory.server, '') in (
            select coalesce(used.server, '')
            from tool_directory as used
            semi join tool_uses using (tool_id)
            where used.is_in_catalog
        )
    group by all
),

chances as (
    select
        tool_id,
        agent,
        day,
        is_in_window,
        is_in_scope,
        shows_calls,
        is_from_catalog,
        conversations,
        first_at,
        last_at
    from offered
    union all by name
    select distinct
        logged_tools.tool_id,
        logged_days.*,
        true as shows_calls,
        true as is_from_catalog
    from logged_tools
    inner join logged_days
        on
            (logged_tools.agent is null or logged_tools.agent = logged_days.agent)
            and coalesce(logged_tools.listed_at <= logged_days.first_at, true)
),

by_agent as (
    select
        tool_id,
        agent,
        sum(conversations) filter (where not is_from_catalog) as conversations,
        min(first_at) as first_at,
        max(last_at) as last_at
    from chances
    where coalesce(last_at <= getvariable('now'), true)
    group by all
),

-- Menus can differ by task, so a tool is dropped only once its absence would be a 1-in-20 chance.
absences as (
    select
        by_agent.tool_id,
        by_agent.agent,
        sum(menu_days.conversations) filter (where menu_days.first_at > by_agent.last_at) as later,
        by_agent.conversations
        / sum(menu_days.conversations) filter (where menu_days.first_at between by_agent.first_at and by_agent.last_at)
            as offer_share,
        pow(1 - least(offer_share, 1), later) < 0.05 as is_dropped
    from by_agent
    inner join menu_days on by_agent.agent is not distinct from menu_days.agent and menu_days.is_whole_menu
    where by_agent.conversations > 0 and menu_days.first_at <= getvariable('now')
    group by by_agent.tool_id, by_agent.agent, by_agent.conversations
),

standing as (
    select
        by_agent.tool_id,
        bool_and(coalesce(absences.is_dropped, false)) as is_dropped
    from by_agent
    left join absences
        on by_agent.tool_id = absences.tool_id and by_agent.agent is not distinct from absences.agent
    group by all
),

listings as (
    select
        tool_id,
        catalog_tools.is_current,
        max(catalog_tools.taken_at) over (partition by directory.server) as newest_at
    from catalog_tools
    inner join tool_directory as directory using (tool_id)
),

-- The date of the newest catalog of a server, for each tool that only its older catalogs list.
delistings as (
    select
        tool_id,
        any_value(newest_at) as delisted_at
    from listings
    group by tool_id
    having not bool_or(is_current)
),

totals as (
    select
        tool_id,
        floor(sum(conversations) filter (where is_in_scope and shows_calls) + 0.01) as conversations,
        count(distinct day) filter (where is_in_scope and shows_calls) as observed_days,
        floor(sum(conversations) filter (where is_in_window and shows_calls) + 0.01) as window_conversations,
        count(distinct day) filter (where is_in_window and shows_calls) as window_days,
        bool_and(is_from_catalog) filter (where is_in_window) as is_inferred,
        min(first_at) as first_offered_at,
        max(last_at) filter (where last_at <= getvariable('now')) as last_offered_at,
        max(last_at) filter (where not is_from_catalog) as last_recorded_at
    from chances
    group by tool_id
)

select
    idle.tool_id,
    cast(coalesce(totals.conversations, 0) as bigint) as conversations,
    coalesce(totals.observed_days, 0) as observed_days,
    cast(coalesce(totals.window_conversations, 0) as bigint) as window_conversations,
    coalesce(totals.window_days, 0) as window_days,
    coalesce(totals.is_inferred, false) as is_inferred,
    totals.first_offered_at,
    totals.last_offered_at,
    coalesce(standing.is_dropped, false)
    or (delistings.delisted_at is not null and coalesce(totals.last_recorded_at < delistings.delisted_at, true))
        as is_dropped
from idle
left join totals using (tool_id)
left join standing using (tool_id)
left join delistings using (tool_id);

-- One row: when the traces begin and end. A record from the future moves neither.
create or replace temp table store_span as
with moments as (
    select unnest([first_at, last_at]) as moment from menu_days
    union all
    select last_call_at as moment from tool_uses
    union all
    select min(started_at) as moment from conversation_totals
)

select
    min(moment) as first_at,
    max(moment) as last_at,
    least(max(moment), getvariable('until')) as window_end,
    window_end - to_days(cast(getvariable('quiet_days') as integer)) as quiet_since
from moments
where moment <= getvariable('now');
