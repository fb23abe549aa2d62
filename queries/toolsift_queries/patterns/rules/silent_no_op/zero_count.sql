-- A successful write whose counts of change are all zero. They are summed: "updated 0, upserted 1" is a change.
-- A count that is zero whatever the tool does says nothing, so the tool's habits have the last word.
with counts as (
    select
        steps.step,
        counts.label,
        counts.count,
        regexp_extract_all(counts.label, '\b(\w{3})\w*ed\b', 1) as participles,
        -- A count is about this write if it is named for a change, or for the tool's own verb.
        says(counts.label, 'changed') or says(counts.label, 'driver_count')
        or list_has_any(participles, [left(word, 3) for word in string_split(steps.name_words, ' ')]) as is_own
    from steps
    inner join result_counts as counts using (result_hash)
    where not (steps.runs_code and counts.label = 'items returned')
),

totals as (
    select
        step,
        min(label) filter (is_own) as own_label,
        sum(count) filter (is_own or len(participles) > 0) = 0 as is_named_zero,
        sum(count) = 0 as is_all_zero
    from counts
    group by step
)

select
    steps.step,
    if(totals.own_label is not null and steps.writes, 'confirmed', 'suspected') as confidence,
    format('{} reported success, and counted nothing: {}.', steps.name, quoted(texts.text)) as evidence,
    format('Have {} fail, and say why, when it finds nothing to change.', steps.name) as fix,
    'counts' as habit,
    (totals.own_label is not distinct from 'items returned')::integer as least_agreeing,
    0.001 as least_share,
    if(totals.own_label is null or says(totals.own_label, 'driver_count'), null, 'suspected') as doubted_confidence
from writes
inner join steps using (step)
inner join batch_texts as texts on writes.result_hash = texts.text_hash
inner join totals using (step)
where
    if(
        totals.own_label is not null,
        totals.is_named_zero,
        -- Whatever it counts, and in any language, a short answer that holds only zeros suggests as much.
        -- One that names a thing describes it, as in "basket saved, 0 items left".
        totals.is_all_zero and steps.is_brief and not steps.runs_code and (steps.writes or totals.is_named_zero)
        and not regexp_matches(regexp_replace(writes.said, '\b20\d\b|\d+ ?ms|_ms\W+\d+', '', 'g'), '[1-9]|0\.0')
        and not list_contains(steps.terms, '0')
        and not list_bool_or([length(term) > 2 and mentions(writes.said, term) for term in steps.terms || ['']])
    )
    and not says(lower(writes.statement), 'uncounted_statement') and not says(writes.said, 'pending')
    and writes.step not in (
        select applied.step from comparisons as applied
        where applied.later_step > applied.step and applied.is_applied and not applied.is_key
    )
