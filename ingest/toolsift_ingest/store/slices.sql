-- One row per row of sliced_traces, with the slice of its bundle. The parameter is the steps in a slice.
with sizes as (
    select
        trace_key,
        min(rowid) as first_row,
        sum(steps) as steps
    from observations
    semi join sliced_traces using (trace_key)
    group by trace_key
),

numbered as (
    select
        sliced_traces.bundle,
        coalesce(sum(sum(sizes.steps)) over (
            order by min(sizes.first_row) rows between unbounded preceding and 1 preceding
        ), 0)::bigint // $1 as slice
    from sliced_traces
    left join sizes using (trace_key)
    group by sliced_traces.bundle
)

select
    sliced_traces.trace_key,
    sliced_traces.bundle,
    numbered.slice
from sliced_traces
inner join numbered using (bundle)
order by numbered.slice;
