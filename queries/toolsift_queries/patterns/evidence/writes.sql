-- One row per write that claims to be done: not a rehearsal, and with no warning that the agent saw.
create or replace temp table done_writes as
with writes as materialized (
    select
        *,  -- noqa: AM04
        stripped(concat_ws(' ', said, statuses), 'no_warning') as claim
    from steps
    where
        is_write and outcome = 'ok' and not is_dry_run and kind != 'schema' and warning is null
        and step in (select fields.step from fields)
)

from writes
where
    not says(concat_ws(' ', if(is_command, statement, name_words), left(claim, 200)), 'dry_run')
    and not (is_fruitless and says(claim, 'demand'))
    and (is_command or not says(claim, 'warning'));
