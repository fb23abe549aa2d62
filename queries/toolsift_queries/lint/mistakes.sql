-- One row per tool, rule and parameter or intended tool: the harm that a flaw may explain. Run after usage/offers.sql.
-- A wrong pick or argument under an older definition is no mark against today's, which may be its fix.
with wordings as (
    select
        tool_id,
        min(first_offered_at) as worded_at,
        bool_or(is_latest) as is_latest
    from tool_versions
    where input_schema is not null
    group by tool_id, description, input_schema
),

rewordings as (
    select
        tool_id,
        max(worded_at) filter (where is_latest) as reworded_at
    from wordings
    group by tool_id
    having reworded_at > min(worded_at)
)

select
    tool_id,
    pattern,
    rule,
    parameter,
    intended_tool_id,
    count(*) as findings,
    coalesce(sum(wasted_tokens), 0) as wasted_tokens
from scoped_findings
left join rewordings using (tool_id)
where pattern not in ('wrong_tool', 'bad_argument') or coalesce(started_at >= reworded_at, true)
group by all;
