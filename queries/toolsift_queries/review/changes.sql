-- One row per time that a tool, a wording, a model or a service version came to an agent, or a tool left it.
-- Menus can differ from one conversation to the next, so an absence counts only when it is too long to be chance.
with stretches as (
    select
        coalesce(agent, '') as agent,
        if(is_menu_partial, null, menu_hash) as menu_hash,
        model,
        service_version,
        min(started_at) as first_at,
        max(last_at) as last_at,
        sum(opening_requests) as conversations
    from summed_requests()
    left join labels using (label_set)
    where started_at is not null and in_scope(started_at, agent, model, label_set)
    group by agent, if(is_menu_partial, null, menu_hash), model, service_version, started_at::date
    union all
    select
        coalesce(agent, '') as agent,
        null as menu_hash,
        model,
        service_version,
        min(started_at) as first_at,
        max(started_at) as last_at,
        count(*) as conversations
    from scoped_conversations
    where started_at is not null and requests = 0
    group by agent, model, service_version, started_at::date
),

menu_stretches as (
    select
        agent,
        menu_hash,
        min(first_at) as first_at,
        max(last_at) as last_at,
        sum(conversations) as conversations
    from stretches
    where menu_hash is not null
    group by agent, menu_hash, first_at::date
),

holdings as (
    select
        agent,
        'tool' as kind,
        menu_tools.tool_id as subject,
        first_at,
        last_at,
        conversations
    from menu_stretches
    inner join menu_tools using (menu_hash)
    union all
    select
        agent,
        unnest(['model', 'service_version']) as kind,
        unnest([model, service_version]) as subject,
        first_at,
        last_at,
        conversations
    from stretches
),

-- What an agent had, day by day.
sightings as (
    select
        agent,
        kind,
        subject,
        min(first_at) as first_at,
        max(last_at) as last_at,
        sum(conversations) as conversations
    from holdings
    where subject is not null
    group by agent, kind, subject, first_at::date
),

recordings as (
    select
        agent,
        'tool' as kind,
        first_at,
        conversations
    from menu_stretches
    union all
    select
        agent,
        unnest([if(model is null, null, 'model'), if(service_version is null, null, 'service_version')]) as kind,
        first_at,
        conversations
    from stretches
),

-- A count of the conversations so far that recorded each kind, by which absences are measured.
clocks as (
    select
        agent,
        kind,
        first_at,
        sum(sum(conversations)) over by_time as conversations_by,
        sum(sum(conversations)) over by_time - sum(conversations) as conversations_before,
        lead(first_at) over by_time as next_at
    from recordings
    where kind is not null
    group by agent, kind, first_at
    window by_time as (partition by agent, kind order by first_at)
),

clocked as (
    select
        sightings.agent,
        sightings.kind,
        sightings.subject,
        sightings.first_at,
        sightings.conversations,
        starts.conversations_before,
        ends.conversations_by,
        ends.next_at,
        max(ends.conversations_by) over (partition by sightings.agent, sightings.kind) as conversations_in_all
    from sightings
    inner join clocks as starts using (agent, kind, first_at)
    asof inner join clocks as ends
        on sightings.agent = ends.agent and sightings.kind = ends.kind and sightings.last_at >= ends.first_at
),

-- How many conversations lacked the subject just before and after each of its days, and how often one does by chance.
absences as (
    select
        agent,
        kind,
        subject,
        first_at,
        next_at,
        lag(first_at) over by_time is null as is_first,
        conversations_before - lag(conversations_by, 1, 0) over by_time as missed_before,
        lead(conversations_before, 1, conversations_in_all) over by_time - conversations_by as missed_after,
        1 - least(
            sum(conversations) over whole
            / (max(conversations_by) over whole - min(conversations_before) over whole + 1),
            0.999
        ) as miss_chance
    from clocked
    window
        whole as (partition by agent, kind, subject),
        by_time as (partition by agent, kind, subject order by first_at)
),

-- A tool that already worked did not arrive: its catalog was only taken late.
first_answers as (
    select
        coalesce(agent, '') as agent,
        'tool' as kind,
        tool_id as subject,
        min(started_at) as answered_at
    from summed_calls()
    where
        outcome = 'ok' and in_scope(started_at, agent, model, label_set) and passes('server', server)
    group by agent, tool_id
),

events as (
    select
        agent,
        kind,
        subject,
        first_at as changed_at,
        true as is_arrival
    from absences
    left join first_answers using (agent, kind, subject)
    where
        missed_before > 0
        and case
            when is_first then coalesce(answered_at >= first_at, true)
            else pow(miss_chance, missed_before) < getvariable('chance')
        end
    union all
    select
        agent,
        kind,
        subject,
        next_at as changed_at,
        false as is_arrival
    from absences
    where kind = 'tool' and missed_after > 0 and pow(miss_chance, missed_after) < getvariable('chance')
),

wordings as (
    select
        menu_stretches.agent,
        menu_tools.tool_id,
        min(menu_stretches.first_at) as first_at,
        definitions.description,
        definitions.input_schema
    from menu_stretches
    inner join menu_tools using (menu_hash)
    inner join definitions using (definition_hash)
    where coalesce(definitions.description, definitions.input_schema) is not null
    group by menu_stretches.agent, menu_tools.tool_id, definitions.description, definitions.input_schema
),

changes as (
    select
        agent,
        changed_at,
        if(kind = 'tool', if(is_arrival, 'tool_added', 'tool_removed'), kind) as kind,
        subject,
        if(kind = 'tool', null, (
            select
                arg_max(
                    earlier.subject, (least(earlier.last_at, events.changed_at), earlier.conversations, earlier.subject)
                )
            from sightings as earlier
            where
                earlier.agent = events.agent and earlier.kind = events.kind and earlier.kind != 'tool'
                and earlier.first_at < events.changed_at
        )) as before,
        if(kind = 'tool', null, subject) as after
    from events
    union all by name
    select
        agent,
        first_at as changed_at,
        'tool_reworded' as kind,
        tool_id as subject,
        lag(description) over by_time as before,
        description as after,
        lag(input_schema) over by_time as schema_before,
        input_schema as schema_after
    from wordings
    window by_time as (partition by agent, tool_id order by first_at, description, input_schema)
    qualify lag(first_at) over by_time < first_at
),

-- A server is new to an agent when the first of its tools is.
server_spans as (
    select
        sightings.agent,
        tool_directory.server,
        min(sightings.first_at) as first_at,
        max(sightings.last_at) as last_at
    from sightings
    inner join tool_directory on sightings.subject = tool_directory.tool_id
    where sightings.kind = 'tool'
    group by sightings.agent, tool_directory.server
)

select
    nullif(changes.agent, '') as agent,
    changes.changed_at,
    case
        when changes.kind = 'tool_added' and changes.changed_at = server_spans.first_at then 'server_added'
        when changes.kind = 'tool_removed' and changes.changed_at > server_spans.last_at then 'server_removed'
        else changes.kind
    end as kind,
    tool_directory.tool_id,
    tool_directory.server,
    changes.before,
    changes.after,
    changes.schema_before,
    changes.schema_after
from changes
left join tool_directory on changes.subject = tool_directory.tool_id and starts_with(changes.kind, 'tool')
left join server_spans on changes.agent = server_spans.agent and tool_directory.server = server_spans.server
where getvariable('server') is null or tool_directory.tool_id is null or passes('server', tool_directory.server)
order by changes.changed_at, kind, changes.subject, changes.agent;
