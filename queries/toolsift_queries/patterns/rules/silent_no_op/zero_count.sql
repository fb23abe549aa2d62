-- A successful write whose counts of change are all zero. They are summed: "updated 0, upserted 1" is a change.
-- A count that is zero whatever the tool does says nothing, so the tool's habits have the last word.
with totals as (
    select
        steps.step,
        -- A count is about this write if it is named for a change, or for the tool's own verb.
        min(counts.label) filter (
            says(counts.label, 'changed') or says(counts.label, 'driver_count') or list_has_any(
                [left(word, 4) for word in regexp_extract_all(counts.label, '\w+ed\b')],
                [left(word, 4) for word in string_split(steps.name_words, ' ')]
            )
        ) as label,
        sum(counts.count) as changed_count
    from steps
    inner join result_counts as counts using (result_hash)
    where not (steps.runs_code and counts.label = 'items returned')
    group by steps.step
)

select
    steps.step,
    'confirmed' as confidence,
    format('{} reported success, and counted nothing: {}.', steps.name, quoted(texts.text)) as evidence,
    format('Have {} fail, and say why, when it finds nothing to change.', steps.name) as fix,
    'counts' as habit,
    (totals.label = 'items returned')::integer as least_agreeing,
    0.001 as least_share,
    if(says(totals.label, 'driver_count'), null, 'suspected') as doubted_confidence
from writes
inner join steps using (step)
inner join batch_texts as texts on writes.result_hash = texts.text_hash
inner join totals using (step)
where
    totals.changed_count = 0 and totals.label is not null and not says(lower(writes.statement), 'uncounted_statement')
    and not says(writes.said, 'pending')
    and writes.step not in (
        select applied.step from comparisons as applied
        where applied.later_step > applied.step and applied.is_applied and not applied.is_key
    )
