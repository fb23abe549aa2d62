-- One row: whether there is nothing to show.
select not exists (select 1 from conversation_totals) and not exists (select 1 from tool_directory) as is_empty
