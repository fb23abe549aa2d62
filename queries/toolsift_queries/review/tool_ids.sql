-- One row per tool that was ever called, offered or catalogued.
select tool_id from summed_calls()
union
select tool_id from menu_tools
where menu_hash in (select sent.menu_hash from summed_requests() as sent)
union
select tool_id from catalog_tools
order by tool_id;
