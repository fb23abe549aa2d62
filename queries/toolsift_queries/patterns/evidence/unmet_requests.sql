-- One row per value that a write asks for: an argument, a column that its SQL sets, or the state that its verb means.
create or replace temp table requested as
select
    fields.step,
    fields.path,
    regexp_replace(fields.key, '^new(.)', '\1') as key,
    fields.role,
    fields.value,
    fields.folded,
    fields.kind,
    fields.is_listed
from fields
inner join done_writes using (step)
where
    fields.side = 'arguments' and fields.kind not in ('masked', 'null')
    -- Outside an update, a number may be an amount to add, and an id the thing acted on.
    and (
        done_writes.kind = 'update' or fields.role in ('column', 'choice')
        or (done_writes.kind in ('act', 'other') and fields.role is null and fields.kind not in ('number', 'flag'))
        or (done_writes.kind = 'create' and fields.role is null and fields.kind = 'date')
    )
    and coalesce(fields.role, '') not in ('dry_run', 'statement', 'command', 'old', 'new')
    and (fields.role = 'choice' or fields.key not in ('id', 'message', 'reason', 'version', 'etag', 'type', 'mode'));

-- One row per write and a result that may show its effect: its own, or that of a read of the same thing soon after.
create or replace temp table sightings as
with overtaken as (
    select
        pairs.step,
        min(pairs.later_step) as later_step
    from pairs
    inner join steps as earlier on pairs.step = earlier.step
    inner join steps as later on pairs.later_step = later.step
    left join shared_values on pairs.step = shared_values.step and pairs.later_step = shared_values.later_step
    where
        later.may_write and later.outcome != 'error' and not coalesce(shared_values.is_about_another, false)
        and (later.kind != 'create' or earlier.kind = 'delete') and (pairs.shares_value or later.is_command)
    group by pairs.step
)

select
    step,
    step as seen_step,
    true as is_about_it
from done_writes
where not is_command and not is_fruitless and not says(lower(excerpt), 'later')
union all
select
    pairs.step,
    pairs.later_step as seen_step,
    pairs.shares_value and (shared_values.shares_subject or done_writes.statement is not null) as is_about_it
from pairs
inner join done_writes on pairs.step = done_writes.step
inner join steps as later on pairs.later_step = later.step
left join shared_values on pairs.step = shared_values.step and pairs.later_step = shared_values.later_step
left join overtaken on pairs.step = overtaken.step
where
    pairs.link in ('after_write', 'protest') and not later.is_write
    and (later.outcome = 'ok' or (later.outcome = 'empty' and done_writes.kind = 'create'))
    and (done_writes.kind != 'create' or says(done_writes.verb, 'adding_verb'))
    and pairs.later_step + later.is_command::int <= coalesce(overtaken.later_step, pairs.later_step + 1)
    and coalesce(done_writes.request_index != later.request_index, true)
    and not coalesce(shared_values.has_other_values, false)
    and not says(done_writes.claim, 'pending') and not says(lower(done_writes.excerpt), 'later');

-- One row per sighting that lacks a requested value and shows another in its place.
create or replace temp table unmet_requests as
with key_values as (
    select
        step,
        list(folded) as folded
    from subjects
    where is_key and rank <= 2
    group by step
),

-- Of a list of records, only the one that has the write's key value is the same, or the one row of a select.
shown as (
    select
        sightings.step,
        sightings.seen_step,
        fields.* exclude (step),
        (
            sightings.is_about_it and (
                bool_or(not fields.is_listed) over same_record
                or (fields.record <= 1 and readings.statement is not null)
            )
        ) or coalesce(bool_or(fields.folded in key_values.folded) over same_record, false) as is_same_record,
        fields.kind != 'list' and coalesce(fields.role, '') != 'exit' and fields.folded not in readings.terms
            as is_answer,
        -- A read of one value need not name it.
        sightings.is_about_it and sightings.seen_step > sightings.step
        and fields.key in ('', 'value', 'values', 'result', 'data', 'stdout')
        and (fields.is_listed or fields.kind not in ('label', 'text'))
        and is_answer and count(*) filter (is_answer) over (partition by sightings.step, sightings.seen_step) = 1
            as is_lone,
        readings.statement as reading,
        readings.terms as reading_terms
    from sightings
    inner join fields on sightings.seen_step = fields.step
    inner join steps as readings on sightings.seen_step = readings.step
    left join key_values on sightings.step = key_values.step
    where fields.side = 'result' and coalesce(fields.role, '') not in ('former', 'counted')
    window same_record as (partition by sightings.step, sightings.seen_step, fields.record)
),

compared as (
    select
        shown.step,
        shown.seen_step,
        requested.path,
        requested.value,
        shown.value as shown_value,
        -- A setting is often named by one argument and set by another.
        shown.is_same_record and (shown.role is distinct from 'stated' or requested.role is distinct from 'prose') and (
            shown.key = requested.key
            or (
                (shown.parent = requested.key or prefix(shown.path, requested.path || '.'))
                and shown.key in ('value', 'name', 'login', 'text', 'rendered')
            )
            or (shown.is_listed and requested.key = rtrim(shown.key, 's') || 'id')
            or (requested.role = 'value' and shown.key in writes.terms)
            or is_qualified(shown.key, requested.key, writes.name_words)
            -- `daily_limit` may come back as `limits.daily`.
            or requested.key in (shown.key || rtrim(shown.parent, 's'), rtrim(shown.parent, 's') || shown.key)
        ) or coalesce(shown.is_lone and case requested.role
            when 'value' then shown.reading is null and (shown.is_listed or requested.kind = 'number')
            when 'column'
                then
                    starts_with(shown.reading, 'select ' || lower(requested.path) || ' from')
                    or suffix(shown.reading, 'get ' || lower(requested.path))
                    or (shown.reading is null and shown.reading_terms = [requested.key])
        end, false) as is_same_field,
        -- Elsewhere in the record, it may be a change that is planned or was filed under another name.
        case
            when is_same_field then means_the_same(requested, shown)
            when shown.role = 'message' and mentions(spaced(left(shown.value, 400)), requested.value) then true
            when requested.kind = 'flag' or length(requested.folded) < 3 then false
            when
                shown.is_listed and not shown.is_same_record and shown.key = requested.key and not requested.is_listed
                and shown.seen_step > shown.step
                then false
            else requested.folded = shown.folded or (' ' in shown.value and contains(shown.value, requested.value))
        end as is_met,
        is_same_field and is_comparable(requested, shown)
        and not (
            shown.role is not distinct from 'status'
            and shown.step = shown.seen_step
            and says(lower(shown.value), 'acknowledgement')
        )
            as is_contradicted
    from requested
    inner join shown on requested.step = shown.step
    inner join done_writes as writes on requested.step = writes.step
    where writes.kind != 'create' or shown.step = shown.seen_step
),

unmet_values as (
    select
        step,
        seen_step,
        path,
        quoted(value) as wanted,
        quoted(min(shown_value) filter (is_contradicted)) as found
    from compared
    group by step, seen_step, path, value
    having bool_or(is_contradicted) and not bool_or(is_met)
),

states as (
    select
        shown.step,
        shown.seen_step,
        shown.path,
        shown.value,
        writes.verb,
        shown.is_same_record and case
            when shown.key in ('status', 'state') or is_qualified(shown.key, 'status', writes.name_words)
                then
                    contains(getvariable('undone'), format(' {}={} ', writes.verb, shown.folded))
                    or writes.verb = 'un' || regexp_replace(shown.folded, 'e?d$', '')
                    or prefix(shown.folded, 'un' || writes.verb)
            when shown.value = 'true'
                then format(' {}={} ', writes.verb, regexp_replace(shown.key, '^is', '')) in getvariable('undone')
            else shown.value = 'false' and regexp_matches(shown.key, '^(is)?' || writes.verb || '(\w*e)?d$')
        end as is_undone,
        shown.value not in ('false', 'null') and contains(shown.key, writes.verb) as is_noted
    from shown
    inner join done_writes as writes on shown.step = writes.step
    where writes.kind = 'act' and not writes.is_command
),

-- `cancel_at_period_end` beside a status of `active` shows that the cancellation was noted.
unmet_verbs as (
    select
        step,
        seen_step,
        min(path) filter (is_undone) as path,
        'to ' || any_value(verb) as wanted,
        quoted(min(value) filter (is_undone)) as found
    from states
    group by step, seen_step
    having bool_or(is_undone) and not bool_or(is_noted)
)

from unmet_values
union all
from unmet_verbs;
