-- A later read shows that a write did not happen: a field keeps another value, replaced text is still there, a
-- deleted thing is still listed, or the value that was set is nowhere in it.
with reads as (
    select
        sightings.step,
        sightings.later_step,
        own.verb,
        own.arguments_key,
        own.terms as own_terms,
        later.terms,
        later.is_brief,
        later.message,
        texts.text
    from sightings
    inner join steps as own on sightings.step = own.step
    inner join steps as later on sightings.later_step = later.step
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
    -- What a delete names beyond what the read is sent is the thing to go, as a track is from a playlist.
    select
        reads.step,
        reads.later_step,
        null as path,
        format('{} is still there', quoted(arg_min(sent.value, (list_contains(reads.terms, sent.folded), sent.value))))
            as difference
    from reads
    inner join argument_fields as sent on reads.arguments_key = sent.arguments_key and sent.kind != 'flag'
    where
        reads.verb = 'delete' and not says(lower(left(reads.text, 3000)), 'gone')
        and not says(lower(reads.message), 'negation')
        and (not list_contains(reads.terms, sent.folded) or reads.terms = reads.own_terms)
    group by reads.step, reads.later_step
    having
        bool_and(mentions(reads.text, sent.value))
        and bool_and(if(sent.role = 'id', length(sent.value) > 2, reads.is_brief and sent.kind in ('id', 'email')))
    union all
    -- A write sets one value, and a short read that is sent all its other values has no trace of that one.
    select
        reads.step,
        reads.later_step,
        min(asked.path) as path,
        format('the answer is {}, without {}', quoted(min(reads.text)), quoted(min(asked.value))) as difference
    from reads
    inner join asked_fields as asked on reads.step = asked.step and not list_contains(reads.terms, asked.folded)
    anti join comparisons on reads.step = comparisons.step and reads.later_step = comparisons.later_step
    where reads.verb = 'update' and reads.is_brief and len(reads.own_terms) = len(reads.terms) + 1
    group by reads.step, reads.later_step
    having bool_and(
        asked.kind not in ('flag', 'date') and not prefix(asked.value, '=')
        and if(
            asked.kind = 'number',
            regexp_matches(if(asked.role = 'value', reads.text, coalesce(reads.message, '')), '(^|[^\w-])\d'),
            asked.role is not distinct from 'value'
        )
        and not contains(regexp_replace(lower(reads.text), '[^\pL\d]', '', 'g'), asked.folded)
    )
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
