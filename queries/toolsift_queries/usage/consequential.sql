-- One row per consequential tool that is rarely or never called, the rarest first. Needs `tool_traits`.
select
    directory.tool,
    directory.server,
    tool_id,
    consequence,
    coalesce(tool_totals.calls, 0) as calls,
    coalesce(tool_totals.conversations, 0) as conversations,
    coalesce(tool_totals.conversation_share, 0) as conversation_share,
    tool_totals.last_call_at,
    coalesce(tool_offers.offers, 0) as offers,
    tool_offers.tokens_per_request
from tool_offers
full join tool_totals using (tool_id)
inner join tool_traits using (tool_id)
inner join tool_directory as directory using (tool_id)
where
    consequence is not null and passes('server', directory.server)
    and coalesce(tool_totals.conversation_share, 0) < getvariable('rare_share')
order by calls asc, tool_id asc;
