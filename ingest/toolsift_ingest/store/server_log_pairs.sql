-- One row per pair of bundles in which a server's log and an agent's own records may show the same call.
-- The parameters are how many seconds the logged call may come before and after the agent's.
with logged_calls as (
    select
        conversation_id,
        tool,
        arguments_hash,
        started_at,
        -- Joining on a stretch of time keeps a call that is made all day from meeting every other like it.
        unnest([0, -1, 1]) + epoch_ms(started_at) // 1000 // $2 as stretch
    from calls
    where source = 'mcp' and trace_id is null
),

alike as (
    select distinct
        logged_calls.conversation_id as logged_id,
        calls.conversation_id as agents_id
    from logged_calls
    inner join calls
        on
            logged_calls.arguments_hash = calls.arguments_hash
            and logged_calls.stretch = epoch_ms(calls.started_at) // 1000 // $2
            and regexp_replace(logged_calls.tool, '^.*__|[^\pL\pN]', '', 'g')
            = regexp_replace(calls.tool, '^.*__|[^\pL\pN]', '', 'g')
    where
        (calls.source != 'mcp' or calls.trace_id is not null)
        and epoch(logged_calls.started_at - calls.started_at) between -$1 and $2
),

placed as (
    select
        conversation_totals.conversation_id,
        coalesce(bundles.bundle, conversation_totals.bundle) as bundle
    from conversation_totals
    left join bundles on conversation_totals.bundle = bundles.trace_key
)

select distinct
    logged.bundle as logged_bundle,
    agents.bundle as agents_bundle
from alike
inner join placed as logged on alike.logged_id = logged.conversation_id
inner join placed as agents on alike.agents_id = agents.conversation_id
where logged.bundle != agents.bundle;
