-- One row per value that a filter can take.
with labels as (
    select distinct
        agent,
        model,
        environment,
        service_version
    from summed_calls()
    union
    select distinct
        agent,
        model,
        environment,
        service_version
    from summed_requests()
),

named_values as (
    select
        unnest(['agent', 'model', 'environment', 'service_version']) as name,
        unnest([agent, model, environment, service_version]) as value
    from labels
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
