-- One row per conversation that is among `names`, or that began before the window does.
from conversations
where
    conversation_id in (select unnest(cast(getvariable('names') as varchar[])))
    or started_at < getvariable('since')
order by started_at, conversation_id;
