-- A sample of the conversations whose first call worked, or was a mistake that the agent put right.
-- Every tool and action gets its turn before any gets a second, so `sample_size` cuts only the busiest.
create or replace temp table openings as
with first_findings as (
    select
        conversation_id,
        pattern in ('wrong_tool', 'bad_argument') and is_recovered as is_put_right,
        intended_tool_id
    from findings
    where call_index = 0
    union all
    select
        conversation_id,
        false as is_put_right,
        intended_tool_id
    from muted_findings
    where call_index = 0
),

-- The id's hash is the same in every store, and keeps the sample much the same as a store grows.
samples as (
    select
        coalesce(first_findings.intended_tool_id, calls.tool_id) as expected_id,
        calls.action,
        first_findings.is_put_right,
        min_by(conversation_id, hash(conversation_id), getvariable('per_tool')) as conversation_ids
    from scoped_calls as calls
    left join first_findings using (conversation_id)
    where
        calls.call_index = 0
        and calls.turn_index between 1 and getvariable('max_turns')
        and coalesce(first_findings.is_put_right, calls.outcome = 'ok')
    group by all
),

turns as (
    select
        unnest(conversation_ids) as conversation_id,
        generate_subscripts(conversation_ids, 1) as place
    from samples
)

select conversation_id
from turns
group by conversation_id
order by min(place), conversation_id
limit getvariable('sample_size');
