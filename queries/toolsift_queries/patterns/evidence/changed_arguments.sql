-- One row per argument that differs between a fruitless call and its successful retry.
create or replace temp table changed_arguments as
with retried as (
    select
        retries.step,
        retries.later_step
    from retries
    inner join steps using (step)
    where steps.failure in ('missing', 'validation', 'other')
),

sides as (
    select
        retried.step,
        fields.step = retried.step as is_before,
        fields.path,
        any_value(fields.role) as role,
        min(fields.kind) as kind,
        min(fields.shape) as shape,
        string_agg(fields.value, ', ' order by fields.value) as value,
        string_agg(fields.folded, '' order by fields.value) as folded
    from (select retried.step, unnest([retried.step, retried.later_step]) as either_step from retried) as retried
    inner join fields on retried.either_step = fields.step
    where fields.side = 'arguments' and coalesce(fields.role, '') not in ('column', 'old', 'new')
    group by retried.step, is_before, fields.path
)

select
    coalesce(was.step, became.step) as step,
    coalesce(was.path, became.path) as path,
    coalesce(was.role, became.role) as role,
    was,
    became,
    count(*) over (partition by coalesce(was.step, became.step)) as changes
from (from sides where is_before) as was
full join (from sides where not is_before) as became on was.step = became.step and was.path = became.path
where was.value is distinct from became.value and 'masked' not in (coalesce(was.kind, ''), coalesce(became.kind, ''));
