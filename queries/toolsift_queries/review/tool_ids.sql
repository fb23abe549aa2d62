-- One row per tool that was ever called, offered or catalogued.
select tool_id from calls
union
select tool_id from menu_tools
where menu_hash in (select requests.menu_hash from requests)
union
select tool_id from catalog_tools
order by tool_id;
