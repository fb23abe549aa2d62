-- The shape of the main value of some arguments. A query has none, unless it is an id or an address.
create or replace temp view key_shapes as
select
    arguments_key,
    value,
    format('{} shaped {} {}', path, kind, shape) as habit
from argument_fields
where coalesce(role, 'name') in ('id', 'name', 'query', 'pattern') and kind in ('id', 'email', 'number')
qualify row_number() over (partition by arguments_key order by role != 'id' nulls last, path, value) = 1;

-- One row per miss whose every telling value the user or a result had given: it is one item of a list.
create or replace temp view listed_items as
select step
from missed_fields
where kind not in ('flag', 'null', 'date') and coalesce(role, '') not in ('paging', 'option')
group by step
having bool_and(origin in ('user', 'result'));
