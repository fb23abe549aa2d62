-- One row per tool that a catalog or one of the batch's menus lists.
with listed as (
    select tool_id from catalog_tools
    union
    select tool_id from menu_tools
    semi join batch_calls using (menu_hash)
)

select
    tool_id,
    bare_name,
    server
from tool_directory
semi join listed using (tool_id);
