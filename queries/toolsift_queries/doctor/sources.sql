-- One row per file or stream that was read, those with a problem first.
with reject_counts as (
    select
        path,
        count(*) as rejected
    from rejects
    group by path
)

select
    path,
    format,
    size as size_bytes,
    coalesce(rejected, 0) as rejected,
    refusal,
    loaded_at
from sources
left join reject_counts using (path)
order by refusal is null, reject_counts.rejected desc nulls last, path asc
