-- One row per value that a filter can take.
with seen as (
    select distinct
        agent,
        model,
        label_set
    from summed_calls()
    union
    select distinct
        agent,
        model,
        label_set
    from summed_requests()
),

named_values as (
    select
        unnest(['agent', 'model']) as name,
        unnest([agent, model]) as value
    from seen
    union all
    select
        name,
        value
    from (from labels semi join seen using (label_set)) as used
    unpivot (value for name in (columns(* exclude (label_set))))
    union all
    select
        unnest(['server', 'tool']) as name,
        unnest([server, tool_id]) as value
    from tool_directory
)

select distinct
    name,
    value
from named_values
where value is not null
order by name, value
