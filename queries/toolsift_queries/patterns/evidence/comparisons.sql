-- Servers tidy what they store: case, spacing, a prefix, a time zone, cents.
create or replace temp macro means_the_same(asked, shown) as
case
    when asked.undone_states is not null then not list_contains(asked.undone_states, shown.folded)
    when asked.kind = 'number' and shown.kind = 'number'
        then
            len(list_filter(
                [1, 100, 0.01, 1000],
                lambda scale: abs(try_cast(asked.value as double) * scale - try_cast(shown.value as double)) < 0.051
            )) > 0 or (length(asked.folded) > 6 and suffix(shown.folded, ltrim(asked.folded, '0')))
    when asked.kind = 'flag' then (asked.folded = 'true') = (shown.folded in ('true', '1', 'yes', 'on'))
    when shown.kind = 'null' then asked.folded in ('', 'none', 'null', '0')
    when asked.kind = 'date' and shown.kind = 'date'
        then
            prefix(shown.folded, left(asked.folded, 13)) or prefix(asked.folded, shown.folded)
            or regexp_extract(asked.value, 'Z$|[+-]\d\d:\d\d$') != regexp_extract(shown.value, 'Z$|[+-]\d\d:\d\d$')
    -- `inactive` holds `active`, and `basic_economy` holds `economy`.
    when regexp_full_match(asked.value, '[A-Za-z_]+') and regexp_full_match(shown.value, '[A-Za-z_]+')
        then prefix(shown.folded, asked.folded) or prefix(asked.folded, shown.folded)
    else
        contains(shown.folded, ltrim(asked.folded, '0'))
        or (shown.folded != '' and contains(asked.folded, shown.folded))
end;

-- A name that comes back as an id, or "tomorrow" as a date, says nothing either way. Nor does the call's own status.
create or replace temp macro is_comparable(asked, shown) as
shown.kind != 'masked' and shown.folded not in ('ok', 'success', 'updated', 'accepted') and (
    asked.undone_states is not null or shown.kind = 'null'
    or (asked.kind = 'flag' and shown.folded in ('true', 'false'))
    or (asked.kind in ('number', 'flag', 'date', 'email') and asked.kind = shown.kind)
    or (
        asked.kind in ('id', 'label', 'text') and shown.kind in ('id', 'label', 'text')
        and (
            asked.kind = 'text'
            or regexp_matches(asked.value, '\d') = regexp_matches(shown.value, '\d')
            or shown.kind = 'text'
            or asked.kind = 'label' and shown.kind = 'label'
        )
    )
);

-- One row per field that a write set and call that shows it. A list is applied if it holds any value that was asked.
create or replace temp table comparisons as
select
    asked.step,
    shown.later_step,
    min(asked.path) as path,
    min(asked.value) as asked,
    arg_max(shown.value, (length(shown.value), shown.value)) as shown,
    bool_or(shown.is_identified) as is_identified,
    bool_or(asked.folded is not distinct from shown.folded or means_the_same(asked, shown)) as is_applied,
    bool_or(coalesce(asked.role, '') in ('id', 'name')) as is_key
from asked_fields as asked
inner join result_fields as shown on asked.step = shown.step and asked.subject = shown.subject
group by asked.step, shown.later_step, asked.subject
having is_applied or bool_or(is_comparable(asked, shown));

-- One row per write and call that shows a field not as it was asked, with the fields that are.
create or replace temp view unmet_fields as
select
    comparisons.step,
    comparisons.later_step,
    steps.name,
    steps.writes,
    comparisons.path,
    comparisons.is_identified,
    format('the record has {} {}', comparisons.path, if(comparisons.shown = 'null', 'empty', quoted(comparisons.shown)))
    || coalesce(' where ' || quoted(comparisons.asked) || ' was asked for', '') as difference,
    min(comparisons.path) filter (comparisons.is_applied and not comparisons.is_key and comparisons.asked is not null)
        over (partition by comparisons.step, comparisons.later_step) as applied
from comparisons
inner join steps using (step)
inner join writes using (step)
-- A value that the answer holds under another name has been taken, perhaps for later.
qualify
    not comparisons.is_applied
    and not (comparisons.later_step = comparisons.step and mentions(writes.said, comparisons.asked));

insert into write_habits
-- A write's counts can be more than zero.
select
    writes.step,
    'counts' as habit,
    sum(result_counts.count) > 0 as agrees
from writes
inner join result_counts using (result_hash)
group by writes.step
union all
-- A write's record holds what was asked for a field.
select
    step,
    'echoes ' || path as habit,
    is_applied as agrees
from comparisons
where later_step = step;
