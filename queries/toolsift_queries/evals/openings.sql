-- A sample of the conversations whose first call worked, or was a mistake that the agent put right.
-- Every tool and action gets its turn before any gets a second, so `sample_size` cuts only the busiest.
create or replace temp table openings as
-- The id's hash is the same in every store, and keeps the sample much the same as a store grows.
with samples as (
    select min_by(conversation_id, hash(conversation_id), getvariable('sample_size')) as conversation_ids
    from scoped_calls
    where call_index = 0 and outcome = 'ok' and turn_index between 1 and getvariable('max_turns')
    group by tool_id, action
    union all
    select min_by(conversation_id, hash(conversation_id), getvariable('sample_size')) as conversation_ids
    from scoped_findings
    where call_index = 0 and pattern in ('wrong_tool', 'bad_argument') and is_recovered
    group by pattern, coalesce(intended_tool_id, tool_id), action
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
