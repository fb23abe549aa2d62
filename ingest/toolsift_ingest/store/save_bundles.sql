-- Records the bundles of touched_traces. A trace that stands alone needs no row.
delete from bundles
using touched_traces
where bundles.trace_key = touched_traces.trace_key and bundles.bundle != touched_traces.bundle;

insert into bundles
with joined as (
    select
        trace_key,
        bundle
    from touched_traces
    qualify count(*) over (partition by bundle) > 1
)

from joined
anti join bundles using (trace_key);
