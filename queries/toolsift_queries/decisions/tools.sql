-- One row per tool that was ever called, offered or catalogued.
with listed as (
    select tool_id from menu_tools
    where menu_hash in (select sent.menu_hash from summed_requests() as sent)
    union
    select tool_id from catalog_tools
),

called as (
    select distinct unnest([tool_id, target_id]) as tool_id from summed_calls()
)

select
    tool_id,
    bare_name,
    server,
    tool_id in (from listed) as is_listed
from tool_directory
where tool_id in (from listed) or tool_id in (from called)
order by tool_id;
