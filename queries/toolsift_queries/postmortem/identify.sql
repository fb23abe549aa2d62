-- One row per conversation that the variable `id` names, as its own id or else as one of its traces' ids.
with named as (
    select
        conversation_id,
        null::varchar as trace_id
    from conversation_totals
    where conversation_id = getvariable('id')
),

traced as (
    select
        conversation_id,
        trace_id
    from calls
    where trace_id = getvariable('trace_id')
    union
    select
        conversation_id,
        trace_id
    from requests
    where trace_id = getvariable('trace_id')
)

from named
union all
from traced
order by trace_id nulls first, conversation_id;
