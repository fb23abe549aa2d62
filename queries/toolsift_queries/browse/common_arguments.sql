-- One row per parameter in `argument_values`, with its most frequent values.
with value_counts as (
    select
        parameter,
        value,
        count(*) as uses
    from argument_values
    where parameter is not null
    group by parameter, value
)

select
    parameter,
    sum(uses) as calls,
    sum(uses) / (select count(distinct row(conversation_id, call_index)) from argument_values) as call_share,
    count(*) as distinct_values,
    list(
        { 'value': left(value, getvariable('characters')), 'calls': cast(uses as bigint) }
        order by uses desc, value asc
    )[:3] as common_values
from value_counts
group by parameter
order by calls desc, parameter asc
