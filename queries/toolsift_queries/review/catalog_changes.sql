-- One row per difference between a server's dated catalogs, with the columns of changes.sql.
-- For traces that hold calls and no requests, where nothing else shows the menu.
with listed as (
    select distinct
        catalog_tools.agent,
        tool_directory.server,
        catalog_tools.taken_at,
        catalog_tools.tool_id,
        definitions.description,
        definitions.input_schema
    from catalog_tools
    inner join tool_directory using (tool_id)
    inner join definitions using (definition_hash)
    where
        catalog_tools.taken_at is not null and in_window(catalog_tools.taken_at)
        and passes('server', tool_directory.server)
        and passes('agent', coalesce(catalog_tools.agent, getvariable('agent')))
        and not exists (
            select 1 from scoped_requests
            where scoped_requests.menu_hash is not null
        )
),

editions as (
    select
        agent,
        server,
        taken_at,
        lag(taken_at) over (partition by agent, server order by taken_at) as previous_at
    from listed
    group by agent, server, taken_at
),

sides as (
    select
        editions.agent,
        editions.server,
        editions.taken_at,
        editions.previous_at,
        listed.tool_id,
        bool_or(listed.taken_at = editions.taken_at) as is_listed,
        bool_or(listed.taken_at < editions.taken_at) as was_listed,
        min(listed.description) filter (listed.taken_at < editions.taken_at) as before,
        min(listed.description) filter (listed.taken_at = editions.taken_at) as after,
        min(listed.input_schema) filter (listed.taken_at < editions.taken_at) as schema_before,
        min(listed.input_schema) filter (listed.taken_at = editions.taken_at) as schema_after
    from editions
    inner join listed
        on
            editions.agent is not distinct from listed.agent and editions.server is not distinct from listed.server
            and listed.taken_at in (editions.taken_at, editions.previous_at)
    group by editions.agent, editions.server, editions.taken_at, editions.previous_at, listed.tool_id
)

select
    agent,
    taken_at as changed_at,
    case
        when previous_at is null then 'server_added'
        when not was_listed then 'tool_added'
        when not is_listed then 'tool_removed'
        else 'tool_reworded'
    end as kind,
    tool_id,
    server,
    before,
    after,
    schema_before,
    schema_after
from sides
where
    case
        when previous_at is not null
            then is_listed != was_listed or (before, schema_before) is distinct from (after, schema_after)
        -- A server's first catalog marks its arrival only if others were catalogued earlier and it was not yet in use.
        else
            server is not null and taken_at > (select min(editions.taken_at) + interval 1 day from editions)
            and not exists (
                select 1 from scoped_calls
                where scoped_calls.server = sides.server and scoped_calls.started_at < sides.taken_at
            )
    end
order by changed_at, kind, tool_id, agent;
