-- One row per call in scope that passes the filters of `calls()`. An unset variable filters nothing.
create or replace temp view matching_calls as
with matching_texts as (
    select text_hash
    from texts
    where regexp_matches(text, getvariable('spellings'))
),

matching_findings as (
    select (conversation_id, call_index) as call_key
    from findings
    where
        (getvariable('pattern') = 'any' or pattern = getvariable('pattern'))
        and (getvariable('problem') is null or problem_id in string_split(getvariable('problem'), ','))
        and passes('intended', intended_tool_id)
)

from scoped_calls
where
    (passes('tool', tool_id) or target_id = getvariable('tool'))
    and passes('outcome', outcome)
    and passes('action', action)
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
