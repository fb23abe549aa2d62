-- Stores the tools and menus that a batch met, and gathers its texts.
insert into tool_directory
from new_tools
where tool_id not in (select tool_directory.tool_id from tool_directory);

insert into menu_tools
from new_menu_tools
where menu_hash not in (select menu_tools.menu_hash from menu_tools);

create or replace temp table wanted_texts as
select arguments_hash as text_hash from batch_calls
union
select result_hash as text_hash from batch_calls
union
select text_hash from batch_messages;

insert into batch_texts
select
    text_hash,
    coalesce(respelt_hash, text_hash) as value_hash,
    text,
    tokens,
    is_masked
from new_texts
where text_hash in (select wanted_texts.text_hash from wanted_texts);

create or replace temp table missing_texts as
select text_hash
from wanted_texts
where text_hash not in (select new_texts.text_hash from new_texts) and text_hash is not null;
