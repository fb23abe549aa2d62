-- One row per other conversation of the agents that the problem hurt. Run after reach.sql.
with hurt_rows as materialized (
    select
        rowid as place,
        conversation_totals.agent
    from conversation_totals
    semi join hurt using (conversation_id)
),

hurt_agents as (
    select distinct agent from hurt_rows
)

select started_at
from conversation_totals as others
semi join hurt_agents on others.agent is not distinct from hurt_agents.agent
anti join hurt_rows on others.rowid = hurt_rows.place
where calls > 0 and in_scope(started_at, others.agent, model, label_set)
