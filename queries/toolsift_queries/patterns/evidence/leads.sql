-- One row per kind of lead that the batch holds. A small batch has few, and skips the other rules.
with in_steps as (
    select
        bool_or(not is_offered or failure = 'unknown_tool') as unknown_tools,
        bool_or(not is_object) as unparsed_arguments,
        bool_or(keyword is not null) as violations,
        bool_or(failure in ('missing', 'refusal', 'validation', 'other') and said != '') as complaints,
        bool_or(failure in ('missing', 'validation', 'other')) as misses,
        bool_or(kind = 'search' and outcome = 'empty' and menu_hash is not null) as empty_searches,
        count(call_key) > count(distinct [turn, call_key]) filter (call_key is not null) as repeats,
        count(*) filter (not is_write) - count(distinct turn) filter (not is_write)
        >= least(threshold('rewordings'), threshold('listings')) - 1 as busy_turns
    from steps
),

in_pairs as (
    select
        bool_or(link = 'after_failure' and not is_same_operation) as swaps,
        bool_or(link = 'after_failure' and is_same_operation) as retries,
        bool_or(link = 'protest') as protests,
        bool_or(link = 'second_search') as second_searches
    from pairs
),

in_fields as (
    select
        bool_or(steps.is_write and (fields.value in ('0', 'false') or not steps.is_structured or steps.said != ''))
            as write_results,
        bool_or(not steps.is_write or (steps.kind != 'delete' and fields.role is distinct from 'message')) as sightings
    from fields
    inner join steps on fields.step = steps.step
    where fields.side = 'result'
)

select lead
from (unpivot (from in_steps, in_pairs, in_fields) on columns(*) into name lead value is_present)
where is_present;
