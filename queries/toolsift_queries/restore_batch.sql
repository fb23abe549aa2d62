-- Undoes store_batch.sql, once the stored rows have been copied back into the batch.
update batch_requests set is_menu_partial = false
where is_menu_partial and menu_hash not in (
    select menus.menu_hash from menus
    where menus.is_partial
);

delete from calls;
delete from requests;
delete from message_steps;
delete from conversation_totals;

-- Matching lists only the tools that its partition meets.
delete from tool_directory
where tool_id not in (
    select menu_tools.tool_id from menu_tools
    union all
    select catalog_tools.tool_id from catalog_tools
    union all
    select batch_calls.tool_id from batch_calls
    union all
    select coalesce(batch_calls.target_id, '') from batch_calls
);
