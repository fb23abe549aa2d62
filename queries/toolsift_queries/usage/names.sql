-- One row per tool, with the fields of lookalikes.Name. Run after offers.sql and uses.sql.
with runs as (
    select
        coalesce(target_id, tool_id) as tool_id,
        sum(calls) > sum(error_calls) as has_worked,
        bool_or(target_id is null) as is_called_directly,
        list(distinct agent) as callers,
        list(distinct source) as sources,
        list(distinct tool) as spellings
    from call_groups
    group by all
),

holders as (
    select
        tool_id,
        list(distinct agent) as agents
    from menu_offers
    where not is_from_catalog
    group by tool_id
)

select
    tool_id,
    directory.bare_name,
    directory.server,
    directory.is_in_catalog,
    coalesce(holders.agents, []) as holders,
    coalesce(runs.callers, []) as callers,
    coalesce(runs.sources, []) as sources,
    coalesce(list_contains(runs.spellings, directory.bare_name), false) as is_called_bare,
    coalesce(runs.has_worked, false) as has_worked,
    tool_id in (select tool_mentions.caller_id from tool_mentions) as names_others,
    coalesce(runs.is_called_directly, false) as is_called_directly
from tool_directory as directory
left join runs using (tool_id)
left join holders using (tool_id);
