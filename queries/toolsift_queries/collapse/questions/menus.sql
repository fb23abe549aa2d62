-- One row per menu in scope, as each agent, set of labels and family of models was sent it. Run after usage/offers.sql.
-- A tool that is held back until a search loads it is on the menu, with no tokens.
select
    agent,
    label_set,
    menu_hash,
    family,
    list(tool_id order by position) as tool_ids,
    list(if(is_sent, coalesce(resident_tokens, 0), 0) order by position) as tokens
from menu_offers
inner join tool_directory as directory using (tool_id)
where requests > 0 and (is_sent or is_deferred) and passes('server', directory.server)
group by all;
