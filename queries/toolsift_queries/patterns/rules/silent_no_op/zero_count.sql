-- A write that reports success and a count of nothing.
-- Counts are taken together: "updated 0, upserted 1" did change something.
with results as (
    select
        fields.*,
        writes.kind as write_kind,
        writes.is_command,
        writes.verb in ('send', 'publish', 'invite') as is_sending,
        writes.terms,
        writes.name_words,
        writes.statement,
        left(writes.verb, greatest(4, length(writes.verb) - 1)) as stem,
        if(
            fields.role = 'counted'
            or not regexp_matches(fields.label, '^(count|total|rows|records|items|files|ids)?$'),
            fields.label,
            trim(fields.parent || ' ' || fields.label)
        ) as words,
        -- The fields of a returned record describe it, not the write.
        -- It has an id, or else what the call named and its state.
        coalesce(fields.role, '') != 'counted' and (
            bool_or(fields.key in ('id', 'uuid', 'number', 'sid') and fields.kind != 'null') over same_record
            or (
                bool_or(fields.kind = 'id' and fields.folded in writes.terms) over same_record
                and bool_or(
                    fields.key in ('status', 'state') and fields.kind != 'number' and not says(fields.folded, 'success')
                ) over same_record
            )
        ) as is_in_record
    from fields
    inner join done_writes as writes using (step)
    where
        fields.side = 'result'
        and coalesce(fields.role, '') not in ('former', 'stated', 'aside', 'advice', 'exit', 'error')
    window same_record as (
        partition by fields.step, if(writes.kind = 'create' and writes.verb != 'import', 0, fields.record)
    )
),

counts as (
    select
        *,
        case
            when kind in ('number', 'list') then try_cast(value as double)
            when kind = 'flag' then (value = 'true')::int
            when kind = 'id' and regexp_matches(label, 'inserted|upserted') then 1
        end as amount,
        coalesce(contains(words, stem), false) as is_own_verb,
        is_own_verb or regexp_matches(words, 'affected|changed|modified|updated|applied|processed|matched')
        or (is_sending and regexp_matches(words, '\b(sent|delivered)\b')) as is_about_the_write,
        case
            when amount is null or amount < 0 or amount > 1e9 then null
            when
                role = 'counted' and len(list_filter(terms, lambda term: contains(term, key))) > 0 and length(key) > 6
                then null
            when role = 'counted' and '0' in terms and not regexp_matches(words, '(^|ed |[:=] ?)0') then null
            -- "Removed zone 0" names a thing.
            when role = 'counted' and regexp_matches(words, '^\w+ed \w+[^s:] 0$') then null
            when kind = 'flag' and amount = 1 and says(words, 'participle') and left(key, 4) in name_words
                then 'changed'
            when kind = 'flag' and (not is_about_the_write or contains(label, 'existing')) then null
            when is_in_record and ((write_kind = 'create' and not is_sending) or not is_about_the_write) then null
            when regexp_matches(words, '(inserted|upserted) ids?$') then 'changed'
            when says(words, 'beside_change') then null
            when write_kind = 'create' and regexp_matches(words, '^(edits|updates|changes)$') then null
            when write_kind = 'create' and stem = 'creat' and says(name_words, 'structure') then null
            when
                says(words, 'measure')
                and not (says(words, 'changed') and (coalesce(role, '') = 'counted' or says(words, 'participle')))
                then null
            when says(words, 'changed') then 'changed'
            when says(words, 'looked_at') then if(is_command, null, 'looked_at')
            when is_command and regexp_extract(words, '([a-z]{4,})ed\b', 1) in nonblank(words_of(statement))
                then 'changed'
            when
                is_own_verb or says(words, 'participle')
                then if(is_command and amount = 0, null, 'changed')
            when not is_command and coalesce(role, '') != 'status' and kind != 'flag' and not is_in_record then 'bare'
        end as meaning
    from results
),

-- A count of changes outranks a count of matches, and that a number with no telling name.
best as (
    select
        step,
        meaning,
        max(amount) as amount,
        count(*) as counts,
        arg_min(counts, (amount, not is_about_the_write, path)) as example
    from counts
    where meaning is not null
    group by step, meaning
    qualify row_number() over (partition by step order by list_position(['changed', 'looked_at', 'bare'], meaning)) = 1
),

-- Beside its former value, a zero is a level and no count.
levels as (
    select step
    from fields
    where role = 'former'
),

deeds as (
    select step
    from results
    where
        key in ('status', 'state')
        and ((length(stem) > 4 and prefix(folded, stem)) or (is_sending and folded = 'sent'))
),

-- "No conflicts were detected" denies no change.
denials as (
    select
        *,
        regexp_extract(said, getvariable('phrases.no_change')) as phrase,
        if(says(phrase, 'beside_change'), '', phrase) as denial
    from done_writes
),

zeros as (
    select
        writes.*,
        best.meaning,
        case
            when best.step is null or best.meaning = 'bare' or best.example.role = 'counted' then quoted(writes.excerpt)
            when best.example.kind = 'list' then 'an empty ' || best.example.path
            else best.example.path || ' ' || best.example.value
        end as report
    from denials as writes
    left join best on writes.step = best.step
    where case
        -- Saying that nothing matched, with no claim of success, is not silent.
        when
            not writes.is_command
            and denial != ''
            and not says(
                regexp_replace(writes.said, getvariable('phrases.no_change') || '|\bnot \w+', ' ', 'g'), 'success'
            )
            then false
        -- A state that shows the deed outranks a count of something else.
        when not best.example.is_about_the_write and writes.step in (from deeds) then false
        when best.meaning in ('changed', 'looked_at') then best.amount = 0
        when regexp_matches(concat_ws(' ', writes.said, writes.statuses), '(^|=)no-?_?op\b') then true
        when writes.is_brief and denial != ''
            then not writes.is_command or regexp_matches(writes.said, '^no \w+ found|\(no change\)$')
        when best.meaning = 'bare'
            then
                best.amount = 0 and best.counts = 1 and '0' not in writes.terms
                and writes.verb not in ('clear', 'reset', 'flush', 'mark', 'truncate')
                and (
                    writes.kind != 'create'
                    or writes.verb in ('send', 'publish', 'invite')
                    or best.example.words in ('', 'count')
                )
                and (best.example.kind != 'list' or (writes.kind = 'update' and best.example.words in ('', 'data')))
                and writes.step not in (from levels)
                and writes.step not in (
                    select results.step from results
                    where
                        results.role is null
                        and results.folded not in results.terms
                        and results.kind not in ('list', 'null')
                        and results.value != '0' and not regexp_matches(results.label, '\b(ms|secs?|seconds)$')
                )
    end
),

after_progress as (
    select zeros.step
    from zeros
    inner join steps as earlier on zeros.turn = earlier.turn and zeros.step - 1 = earlier.step
    where
        zeros.call_key = earlier.call_key
        and earlier.has_worked
        and earlier.step not in (select others.step from zeros as others)
)

select
    step,
    if(meaning in ('changed', 'looked_at'), 'confirmed', 'suspected') as confidence,
    format('{} reported success, yet changed nothing: {}.', name, report) as evidence,
    format('Have {} fail when nothing was changed, and say what it looked for.', name) as fix
from zeros
where
    not says(claim, 'pending')
    and not coalesce(says(statement, 'meant_if_needed'), false)
    -- The last of several batches finds nothing left.
    and step not in (select after_progress.step from after_progress)
