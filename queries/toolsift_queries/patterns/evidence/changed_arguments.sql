-- One row per argument that differs between a fruitless call and its successful retry.
create or replace temp table changed_arguments as
with retried as (
    select
        retries.step,
        unnest([retries.step, retries.later_step]) as either_step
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
    from retried
    inner join fields on retried.either_step = fields.step
    where fields.side = 'arguments' and coalesce(fields.role, '') not in ('column', 'old', 'new')
    group by retried.step, is_before, fields.path
),

was as (
    from sides
    where is_before
),

became as (
    from sides
    where not is_before
)

select
    coalesce(was.step, became.step) as step,
    coalesce(was.path, became.path) as path,
    coalesce(was.role, became.role) as role,
    was,
    became,
    count(*) over (partition by coalesce(was.step, became.step)) as changes
from was
full join became on was.step = became.step and was.path = became.path
where was.value is distinct from became.value and 'masked' not in (coalesce(was.kind, ''), coalesce(became.kind, ''));
