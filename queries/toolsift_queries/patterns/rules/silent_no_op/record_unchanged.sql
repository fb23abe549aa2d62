-- A write that returns its record without the change that was asked for.
select
    writes.step,
    'confirmed' as confidence,
    unmet.path as parameter,
    format(
        '{} was asked for {} {}, and returned a record that has {}.', writes.name, unmet.path, unmet.wanted, unmet.found
    ) as evidence,
    format('Have {} apply {}, or fail and say why it cannot.', writes.name, unmet.path) as fix
from unmet_requests as unmet
inner join done_writes as writes on unmet.step = writes.step
where unmet.seen_step = unmet.step
