-- One row per conversation that is among `names`, or that both began and ended before the window begins.
with chosen as (
    from conversations
    where
        conversation_id in (select unnest(cast(getvariable('names') as varchar[])))
        or ended_at < getvariable('since')
)

select * from chosen  -- noqa: AM04
order by started_at, conversation_id;
