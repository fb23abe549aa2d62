-- What each write asked for, and which results may show whether it happened.

-- One row per write that reported success, and was neither a rehearsal nor put off until later.
-- A tool of unknown effect may be a write.
create or replace temp table writes as
select
    step,
    thread,
    verb,
    name_words,
    undone_states,
    arguments_key,
    result_hash,
    keys,
    statement,
    lower(left(texts.text, 1500)) as said
from steps
inner join batch_texts as texts on steps.result_hash = texts.text_hash
where
    coalesce(writes, verb is null and not runs_code) and outcome = 'ok'
    and not says(said, 'not_yet') and not says(lower(statement), 'not_yet')
    and arguments_key not in (
        select fields.arguments_key from argument_fields as fields
        where fields.role = 'dry_run' and fields.folded not in ('false', 'none', 'null', '')
    );

-- One row per value that a write set. A verb such as `close` sets the state to anything but `open`.
create or replace temp table asked_fields as
select
    writes.step,
    fields.* exclude (arguments_key),  -- noqa: AM04
    null as undone_states
from writes
inner join argument_fields as fields using (arguments_key)
where
    (coalesce(writes.verb, 'act') in ('update', 'act') or 'update' in writes.name_words)
    and writes.statement is null and fields.kind not in ('masked', 'null')
    and coalesce(fields.role, '') not in ('paging', 'option', 'dry_run', 'query', 'pattern', 'old', 'new')
    and not says(fields.subject, 'unset_field')
    -- What a read is also sent says which record is meant.
    and (writes.thread, fields.subject, fields.folded) not in (
        select (reads.thread, sent.subject, sent.folded)
        from steps as reads
        inner join argument_fields as sent using (arguments_key)
        where reads.verb = 'get' and sent.kind != 'number' and reads.writes is false
    )
union all by name
select
    step,
    unnest(['state', 'statu']) as subject,
    unnest(['state', 'status']) as path,
    string_split(undone_states, ' ') as undone_states
from writes
where undone_states != '';

-- One row per write and call that may show its effect: itself, or a later read of the same thing.
-- Another write to that thing ends the search.
create or replace temp table sightings as
with nearby as (
    select
        step,
        unnest(range(step, step + 1 + threshold('look_ahead')::integer)) as later_step
    from writes
),

related as (
    select
        own.step,
        later.step as later_step,
        later.result_hash,
        (len(later.terms) > 0 or later.tool_id = own.tool_id) and list_has_all(own.terms, later.terms) as is_same_thing,
        -- A tool of unknown effect reads when it is sent only what names the thing.
        not coalesce(later.writes, later.runs_code or list_has_all(later.terms, own.terms) or not is_same_thing)
        and later.request != own.request as is_read,
        later.verb = 'list' and own.verb = 'delete' as may_list_it,
        later.step > own.step and later.writes is not false and not is_read and coalesce(later.verb, '') != 'create'
        and (later.runs_code or list_has_any(later.terms, own.keys)) as may_change_it
    from nearby
    inner join steps as own on nearby.step = own.step
    inner join steps as later on nearby.later_step = later.step
    where later.thread = own.thread and later.outcome in ('ok', 'empty')
)

select
    step,
    later_step,
    result_hash
from related
qualify
    later_step = step
    or (
        is_read and (is_same_thing or may_list_it)
        and not bool_or(may_change_it) over (partition by step order by later_step)
    );

create or replace temp view write_results as
select
    text_hash,
    text
from batch_texts
where strlen(text) <= 3000 and text_hash in (select writes.result_hash from writes);

create or replace temp view sighted_results as
with wanted as (
    select
        step,
        list(distinct subject) as subjects
    from asked_fields
    group by step
)

select
    sightings.step,
    sightings.later_step,
    texts.text,
    writes.keys,
    wanted.subjects
from sightings
inner join wanted using (step)
inner join writes using (step)
inner join batch_texts as texts on sightings.result_hash = texts.text_hash;
