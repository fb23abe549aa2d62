-- A write that reported success, and a read soon after that shows things as they were.
with unreplaced as (
    select
        sightings.step,
        sightings.seen_step,
        old_text.path,
        quoted(old_text.value) as found
    from sightings
    inner join
        fields as old_text
        on sightings.step = old_text.step and old_text.role = 'old' and old_text.side = 'arguments'
    inner join
        fields as new_text
        on sightings.step = new_text.step and new_text.role = 'new' and new_text.side = 'arguments'
    inner join fields as shown on sightings.seen_step = shown.step and shown.side = 'result'
    inner join steps as reads on sightings.seen_step = reads.step
    where
        sightings.seen_step > sightings.step and reads.verb is distinct from 'diff' and not contains(reads.said, '@@')
        and old_text.folded != '' and 'masked' not in (old_text.kind, new_text.kind)
        and not contains(unspaced(new_text.value), unspaced(old_text.value))
    group by sightings.step, sightings.seen_step, old_text.path, old_text.value, new_text.value
    having
        bool_or(contains(unspaced(shown.value), unspaced(old_text.value)))
        and (
            contains(old_text.value, new_text.value)
            or not bool_or(contains(unspaced(shown.value), unspaced(new_text.value)))
        )
),

-- The deleted thing is there if a read of it works, or a list has it, and it is not marked as on its way out.
undeleted as (
    select
        writes.step,
        reads.step as seen_step,
        null as path,
        quoted(min(subjects.value)) as found
    from pairs
    inner join done_writes as writes on pairs.step = writes.step
    inner join sightings on pairs.step = sightings.step and pairs.later_step = sightings.seen_step
    inner join steps as reads on pairs.later_step = reads.step
    inner join subjects on writes.step = subjects.step and subjects.rank <= 3
    inner join fields as shown on reads.step = shown.step and shown.side = 'result'
    where
        (writes.kind = 'delete' or says(writes.verb, 'detaching_verb'))
        and reads.has_worked and reads.kind in ('get', 'list', 'search', 'other')
        and (
            not says(reads.name_words, 'history')
            or list_has_any(stems_of(reads.name_words), stems_of(writes.name_words))
        )
    group by writes.step, reads.step, writes.kind, writes.terms, reads.terms, reads.name_words, writes.name_words
    having
        list_has_all(
            reads.terms || list(subjects.folded) filter (
                shown.folded = subjects.folded
                or (
                    shown.role = 'message'
                    and subjects.kind != 'number'
                    and mentions(spaced(left(shown.value, 4000)), subjects.value)
                )
            ),
            list(subjects.folded) filter (subjects.is_key)
        )
        and (
            bool_or(
                subjects.folded not in reads.terms
                and (shown.folded = subjects.folded or shown.role = 'message' and contains(shown.value, subjects.value))
            )
            or (
                writes.kind = 'delete' and list_has_all(reads.terms, writes.terms)
                and not names_own_word(
                    reads.name_words,
                    reads.name_words,
                    writes.name_words || ' get read fetch describe show details search find'
                )
            )
        )
        and not bool_or(
            says(
                lower(if(shown.value in ('false', 'null', '0'), '', shown.label || ' ' || left(shown.value, 200))),
                'gone'
            )
        )
),

-- What was added is missing from the short list that is named after it, and from the rest of the answer.
unadded as (
    select
        sightings.step,
        sightings.seen_step,
        added.path,
        format('{} without {}', min(shown.path) filter (is_list_of(shown, added)), quoted(added.value)) as found
    from sightings
    inner join done_writes as writes on sightings.step = writes.step
    inner join steps as reads on sightings.seen_step = reads.step
    inner join subjects as added on sightings.step = added.step
    inner join fields as shown on sightings.seen_step = shown.step and shown.side = 'result'
    where
        sightings.seen_step > sightings.step and sightings.is_about_it and says(writes.verb, 'adding_verb')
        and added.rank < 4 and added.folded not in reads.terms and 'paging' not in reads.roles
    group by sightings.step, sightings.seen_step, added.path, added.value, added.folded, added.shape
    having
        bool_or(
            is_list_of(shown, added)
            and if(shown.kind = 'list', shown.value = '0', shown.is_listed and shown.shape = added.shape)
        )
        and count(*) < 50 and not bool_or(shown.kind = 'masked' or contains(shown.folded, added.folded))
),

-- The one value that was set is nowhere in a short answer about the same thing, which has another of its kind.
unshown as (
    select
        sightings.step,
        sightings.seen_step,
        min(requested.path) as path,
        quoted(reads.excerpt) as found
    from sightings
    inner join done_writes as writes on sightings.step = writes.step
    inner join steps as reads on sightings.seen_step = reads.step
    inner join requested on sightings.step = requested.step
    where
        sightings.seen_step = sightings.step + 1 and sightings.is_about_it and writes.kind = 'update'
        and not (reads.is_structured or reads.is_command) and length(reads.said) < 120
        and requested.folded not in reads.terms
    group by sightings.step, sightings.seen_step, reads.excerpt, reads.said, reads.terms
    having count(*) = 1 and length(min(requested.value)) <= 40 and case
        when regexp_matches(min(requested.value), '\d') and min(requested.kind) != 'date'
            then
                not list_has_all(numbers_in(reads.said), numbers_in(min(requested.value)))
                and len(list_filter(numbers_in(reads.said), lambda number: not contains(reads.terms::text, number))) > 0
        else 'un' || min(requested.folded) in words_of(reads.said)
    end
),

stale_reads as (
    select
        step,
        seen_step,
        path,
        path || ' ' || found as found
    from unmet_requests
    where seen_step > step
    union all
    from unreplaced
    union all
    from undeleted
    union all
    from unadded
    union all
    from unshown
    anti join unmet_requests using (step)
)

select
    writes.step,
    'suspected' as confidence,
    stale_reads.path as parameter,
    format('{} reported success, but {} then still showed {}.', writes.name, reads.name, stale_reads.found) as evidence,
    format('Have {} check its effect and return the new state, or fail if there is none.', writes.name) as fix
from stale_reads
inner join done_writes as writes on stale_reads.step = writes.step
inner join steps as reads on stale_reads.seen_step = reads.step
-- A store may be slow to show a change: the last read decides.
where not exists (
    select 1 from sightings
    inner join steps as last_read on sightings.seen_step = last_read.step
    where
        sightings.step = writes.step and last_read.step > reads.step and last_read.call_key = reads.call_key
        and last_read.answer_hash != reads.answer_hash
)
