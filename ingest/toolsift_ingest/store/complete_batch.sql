-- Stores the tools and menus that a batch met, and lists the texts that it needs.
insert into tool_directory
from new_tools
where tool_id not in (select tool_directory.tool_id from tool_directory);

insert into menu_tools
from new_menu_tools
where menu_hash not in (select menu_tools.menu_hash from menu_tools);

create or replace temp table wanted_texts as
with mentioned as (
    select unnest([arguments_hash, result_hash]) as text_hash from batch_calls
    union all
    select text_hash from batch_messages
)

from mentioned
where text_hash is not null;
