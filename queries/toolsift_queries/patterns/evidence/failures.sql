-- One row per failed call, with its cause as its own conversation shows it.
create or replace temp table failures as
with suspects as (
    -- The value most likely at fault: the one that the error quotes or names, or that a retry changed.
    select
        step,
        first(missed_fields order by
            is_quoted desc, is_named desc, is_changed desc, role in ('id', 'name') desc nulls last,
            origin = 'nowhere' desc nulls last, path asc, value asc
        ) as field,
        list(value order by length(value) desc, value asc) filter (is_quoted and not is_named) as quoted_values
    from missed_fields
    group by step
),

aftermaths as (
    select
        sequels.step,
        arg_min(
            case
                when not sequels.is_same_tool then 'switched_tool'
                when later.same_call = miss.same_call then 'retried'
                else 'changed_arguments'
            end,
            sequels.later_step
        ) as next_step,
        bool_or(later.same_call = miss.same_call and sequels.has_worked) as works_unchanged,
        bool_or(sequels.is_same_tool and sequels.has_worked and sequels.shares_value and sequels.is_same_turn)
            as works_changed,
        bool_or(later.writes and not sequels.is_same_tool and sequels.has_worked) as is_followed_by_write,
        bool_or(later.verb in ('create', 'update') and not miss.writes and sequels.takes_keys) as is_then_created
    from sequels
    inner join steps as miss on sequels.step = miss.step
    inner join steps as later on sequels.later_step = later.step
    group by sequels.step
),

facts as (
    select
        steps.*,  -- noqa: AM04
        aftermaths.* exclude (step),
        suspects.field,
        suspects.quoted_values,
        lower(steps.message) as said,
        -- A thing that is absent is the model's fault if the model made up its id or name, or gave a name for an id.
        (field.role in ('id', 'name') or field.is_quoted) and not coalesce(is_then_created or works_unchanged, false)
        and (field.origin = 'nowhere' or field.role = 'id' and field.kind in ('label', 'text', 'email'))
        and not (steps.writes is true and regexp_matches(said, 'directory|enoent')) as is_guess
    from steps
    left join suspects using (step)
    left join aftermaths using (step)
    where steps.outcome = 'error'
)

select
    step,
    says(said, 'refusal') as is_refusal,
    case
        when is_refusal then 'denied'
        when is_offered is false and not is_dispatched or (says(said, 'unknown_tool') and exit_code is null) then 'tool'
        when lacks_object and not runs_code or says(said, 'rejected') and exit_code is null and not (runs_code and coalesce(sign, '') in ('line', 'traceback')) then 'arguments'
        when says(said, 'wrong_kind') and exit_code is null then 'tool'
        when says(left(said, 200), 'denied') then 'denied'
        when says(left(said, 200), 'outage') then 'outage'
        when keyword not in ('unlisted', 'null', 'format') then 'arguments'
        when runs_code then 'code'
        when says(said, 'crash') then 'outage'
        when says(left(said, 120), 'absent') and not contains(said, 'to replace')
            then if(is_guess, 'arguments', 'state')
        when says(said, 'state') and field.is_named is not true and not says(said, 'complaining') then 'state'
        when says(said, 'invalid') then if(works_unchanged, 'state', 'arguments')
        when says(said, 'state') or says(said, 'precondition') then 'state'
        when says(said, 'absent') then if(is_guess, 'arguments', 'state')
        when sign = 'traceback' then 'outage'
    end as stated_cause,
    -- What put it right says what it meant, in any language.
    case
        when works_unchanged then if(is_followed_by_write, 'state', 'outage')
        when works_changed then 'arguments'
    end as mended_cause,
    coalesce(stated_cause, mended_cause) as cause,
    says(left(said, 120), 'absent') and not says(said, 'rejected') and not contains(said, 'to replace') as is_absent,
    coalesce(
        case
            -- A program's output is not its error.
            when exit_code > 0 and coalesce(sign, 'flag') = 'flag' and not is_brief then 'Exit code ' || exit_code
            else template_of(list_reduce(
                coalesce(quoted_values, []) || if(stated_cause = 'tool' and is_offered is not true, [tool], []),
                lambda words, value: replace(words, value, '…'),
                if(runs_code, split_part(message, e'\n', 1), message)
            ))
        end.nullif(''),
        'Exit code ' || exit_code,
        'No message'
    ) as kind,
    field,
    coalesce(next_step, 'stopped') as next_step
from facts;
