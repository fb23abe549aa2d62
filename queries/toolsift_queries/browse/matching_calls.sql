-- The calls in scope that pass the filters of `calls()`. An unset variable filters nothing.
-- With the variable `text`, run after matching_texts.sql.
create temp table if not exists matching_texts (text_hash bigint);

-- DuckDB drops a side of a union whose condition is false, but never a join. So filters that need one have a side.
create or replace temp macro needs_joins() as coalesce(getvariable('text'), getvariable('pattern')) is not null;

create or replace temp view joined_calls as
with matching_findings as (
    select (conversation_id, call_index) as call_key
    from findings
    where
        (getvariable('pattern') = 'any' or pattern = getvariable('pattern'))
        and (getvariable('problem') is null or problem_id in string_split(getvariable('problem'), ','))
        and passes('intended', intended_tool_id)
)

from scoped_calls
where
    needs_joins() and is_asked_for(tool_id, target_id, outcome, action)
    and (
        getvariable('pattern') is null
        or (conversation_id, call_index) in (select found.call_key from matching_findings as found)
    )
    and (
        getvariable('text') is null
        or getvariable('text') in (conversation_id, call_id)
        or lower(getvariable('text')) = trace_id
        or contains(lower(tool), lower(getvariable('text')))
        or arguments_hash in (select found.text_hash from matching_texts as found)
        or result_hash in (select found.text_hash from matching_texts as found)
    );

-- One row per call.
create or replace temp view matching_calls as
from scoped_calls
where not needs_joins() and is_asked_for(tool_id, target_id, outcome, action)
union all
from joined_calls;

-- The same calls, where a row may stand for many of one day, as in totals/schema.sql.
create or replace temp view matching_totals as
select
    started_at,
    action,
    outcome,
    calls
from summed_calls()
where
    not needs_joins() and is_asked_for(tool_id, target_id, outcome, action)
    and in_scope(started_at, agent, model, label_set) and passes('server', server)
union all
select
    started_at,
    action,
    outcome,
    1 as calls
from joined_calls;
