-- A request that recorded no tool list is given the catalogs as its menu. Here the whole store corrects that guess.

-- One row per tool of such a menu that was not in the prompts of an agent under a set of labels.
create or replace temp table unsent_tools as
with menu_users as materialized (
    select distinct
        agent,
        label_set,
        project,
        menu_hash,
        is_from_catalog
    from summed_requests()
    left join labels using (label_set)
    where menu_hash is not null and exists (from catalog_tools)
),

reaches as materialized (
    select
        calls.agent,
        labels.project,
        ran.server,
        bool_or(ran.is_in_catalog) as is_catalogued,
        bool_or(ran.is_in_catalog and calls.target_id is not null) as is_dispatched_to,
        bool_or(is_tool_search(ran.bare_name)) as has_tool_search,
        list(distinct calls.tool_id) filter (where calls.outcome <> 'error') as called_ids
    from summed_calls() as calls
    left join labels using (label_set)
    inner join tool_directory as ran on coalesce(calls.target_id, calls.tool_id) = ran.tool_id
    where exists (from catalog_tools)
    group by all
),

agent_reaches as (
    select
        agent,
        bool_or(is_dispatched_to) as has_dispatcher,
        bool_or(has_tool_search) as has_tool_search,
        list(coalesce(server, '')) filter (where is_dispatched_to) as dispatched_servers,
        list(coalesce(server, '')) filter (where is_catalogued) as used_servers,
        list_distinct(flatten(list(called_ids))) as called_ids
    from reaches
    group by agent
),

server_projects as (
    select
        server,
        list(project) as projects
    from reaches
    where project is not null and server is not null
    group by server
),

deferrals as (
    select distinct
        menu_users.agent,
        menu_tools.tool_id
    from menu_users
    inner join menu_tools using (menu_hash)
    inner join definitions using (definition_hash)
    where definitions.is_deferred and not menu_users.is_from_catalog
)

select
    guesses.agent,
    guesses.label_set,
    guesses.menu_hash,
    menu_tools.tool_id,
    case
        -- Coding agents set servers up by project, so a server that only other projects call may be theirs alone.
        when not list_contains(server_projects.projects, guesses.project) then 'elsewhere'
        when deferrals.tool_id is not null or reach.has_tool_search then 'deferred'
        when
            reach.has_dispatcher and not coalesce(list_contains(reach.called_ids, menu_tools.tool_id), false)
            and (
                list_contains(reach.dispatched_servers, coalesce(directory.server, ''))
                or not list_contains(reach.used_servers, coalesce(directory.server, ''))
            )
            then 'dispatched'
    end as cause
from menu_users as guesses
inner join menu_tools using (menu_hash)
inner join tool_directory as directory using (tool_id)
left join agent_reaches as reach on guesses.agent is not distinct from reach.agent
left join server_projects on directory.server = server_projects.server
left join deferrals on guesses.agent is not distinct from deferrals.agent and menu_tools.tool_id = deferrals.tool_id
where guesses.is_from_catalog and cause is not null;

-- One row per tool of each menu in a table that has the columns agent, label_set and menu_hash.
-- `unsent_cause` is `deferred` or `dispatched` where a catalog's tool was within reach and not in the prompt.
create or replace temp macro tools_of(menu_uses) as table (
    select
        used.*,  -- noqa: AM04
        menu_tools.position,
        menu_tools.tool_id,
        menu_tools.definition_hash,
        unsent.cause as unsent_cause
    from query_table(menu_uses) as used
    inner join menu_tools on used.menu_hash = menu_tools.menu_hash
    left join unsent_tools as unsent
        on
            used.agent is not distinct from unsent.agent and used.label_set is not distinct from unsent.label_set
            and used.menu_hash = unsent.menu_hash and menu_tools.tool_id = unsent.tool_id
    where unsent.cause is distinct from 'elsewhere'
);
