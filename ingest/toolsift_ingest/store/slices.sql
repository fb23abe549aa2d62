-- One row per stored strand, with its bundle, and a slice of whole bundles that fits in memory.
create or replace temp table slices as
with strands as (
    select
        strand,
        min(rowid) as first_row,
        sum(steps) as steps
    from observations
    group by strand
),

members as (
    select
        strands.strand,
        strands.first_row,
        strands.steps,
        coalesce(bundles.bundle, strands.strand) as bundle
    from strands
    left join bundles using (strand)
),

numbered as (
    select
        bundle,
        sum(sum(steps)) over (order by min(first_row)) // 50000 as slice
    from members
    group by bundle
)

select
    members.strand,
    members.bundle,
    numbered.slice
from members
inner join numbered using (bundle);
