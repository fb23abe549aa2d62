-- Stores the batch's mentions, from `named_tools`. Only the catalogs and a conversation's own menus count,
-- so that the rows do not depend on which conversations were loaded together.
insert into tool_mentions by name
with own_tools as (
    select distinct
        batch_calls.conversation_id,
        menu_tools.tool_id
    from batch_calls
    inner join menu_tools using (menu_hash)
    where menu_tools.tool_id in (select named_tools.tool_id from named_tools)
)

select
    calls.conversation_id,
    calls.call_index,
    named.tool_id,
    calls.tool_id as caller_id,
    calls.started_at,
    calls.agent,
    calls.model,
    calls.label_set
from batch_calls as calls
inner join named_tools on calls.arguments_hash = named_tools.text_hash
inner join tool_directory as named on named_tools.tool_id = named.tool_id
inner join tool_directory as ran on coalesce(calls.target_id, calls.tool_id) = ran.tool_id
left join own_tools on calls.conversation_id = own_tools.conversation_id and named.tool_id = own_tools.tool_id
where named.bare_name <> ran.bare_name and (named.is_in_catalog or own_tools.tool_id is not null);
