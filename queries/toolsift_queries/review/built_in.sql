-- One row per tool of `tool_ids` that is a client's own: `sources` name the server of every call that has one.
select distinct tool_id
from scoped_calls
where
    server is null and source in (select unnest(cast(getvariable('sources') as varchar[])))
    and tool_id in (select unnest(cast(getvariable('tool_ids') as varchar[])));
