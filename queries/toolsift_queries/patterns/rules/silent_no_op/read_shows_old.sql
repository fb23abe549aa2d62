-- A later read shows that a write did not happen: a field keeps another value, replaced text is still there, or a
-- deleted thing is still listed.
with reads as (
    select
        sightings.step,
        sightings.later_step,
        writes.verb,
        writes.arguments_key,
        texts.text
    from sightings
    inner join writes using (step)
    inner join batch_texts as texts on sightings.result_hash = texts.text_hash
    where sightings.later_step > sightings.step
    -- A store may catch up, so the last read decides.
    qualify sightings.later_step = max(sightings.later_step) over (partition by sightings.step)
),

signs as (
    select
        step,
        later_step,
        path,
        difference
    from unmet_fields
    semi join reads using (step, later_step)
    union all
    select
        reads.step,
        reads.later_step,
        null as path,
        format('the text still has {}', quoted(old.value)) as difference
    from reads
    inner join argument_fields as old on reads.arguments_key = old.arguments_key and old.role = 'old'
    inner join argument_fields as new on reads.arguments_key = new.arguments_key and new.role = 'new'
    group by reads.step, reads.later_step, old.value, reads.text
    having
        contains(reads.text, old.value)
        and bool_and(not contains(reads.text, new.value) and not contains(new.value, old.value))
        and count(*) = 1 and not contains(old.value, e'\n')
    union all
    select
        reads.step,
        reads.later_step,
        null as path,
        format('{} is still there', quoted(min(ids.value))) as difference
    from reads
    inner join argument_fields as ids on reads.arguments_key = ids.arguments_key and ids.role = 'id'
    where reads.verb = 'delete' and length(ids.value) > 2 and not says(lower(left(reads.text, 3000)), 'gone')
    group by reads.step, reads.later_step, reads.arguments_key
    having bool_and(mentions(reads.text, ids.value)) and (
        select count(*)
        from argument_fields as sent
        where sent.arguments_key = reads.arguments_key and sent.kind != 'flag'
    ) = count(*)
)

select
    signs.step,
    'suspected' as confidence,
    signs.path as parameter,
    format('{} reported success, but in a later {}, {}.', own.name, later.name, signs.difference) as evidence,
    format('Have {} return what it stored, and fail when it changes nothing.', own.name) as fix
from signs
inner join steps as own on signs.step = own.step
inner join steps as later on signs.later_step = later.step
