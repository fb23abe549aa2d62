-- One row per conversation that is among `names`, or that began before the window does.
with chosen as (
    from conversations
    where
        conversation_id in (select unnest(cast(getvariable('names') as varchar[])))
        or started_at < getvariable('since')
)

select * from chosen  -- noqa: AM04
order by started_at, conversation_id;
