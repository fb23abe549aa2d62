-- Records the bundles of touched_strands. A strand that stands alone needs no row.
delete from bundles
using touched_strands
where bundles.strand = touched_strands.strand and bundles.bundle != touched_strands.bundle;

insert into bundles
with joined as (
    select
        strand,
        bundle
    from touched_strands
    qualify count(*) over (partition by bundle) > 1
)

from joined
anti join bundles using (strand);
