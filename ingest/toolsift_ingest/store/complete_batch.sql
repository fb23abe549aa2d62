-- Stores the tools, menus and labels that a batch met, and gathers the texts that it lacks.
insert into tool_directory
from new_tools
where tool_id not in (select tool_directory.tool_id from tool_directory);

insert into menu_tools
from new_menu_tools
where menu_hash not in (select menu_tools.menu_hash from menu_tools);

insert into label_sets
from new_label_sets
where label_set not in (select label_sets.label_set from label_sets);

create or replace temp table missing_texts as
with mentioned as (
    select unnest([arguments_hash, result_hash]) as text_hash from batch_calls
    union all
    select text_hash from batch_messages
)

from mentioned
anti join batch_texts using (text_hash)
where text_hash is not null;

-- Finding their rows first spares unpacking every text in the store.
insert into batch_texts
from texts
where texts.rowid in (
    select found.rowid from texts as found
    semi join missing_texts using (text_hash)
);
