-- One row per failed call, with its cause as its own conversation shows it.
insert into failures by name
-- The value most likely at fault: the one that the error quotes or names, or that a retry changed.
with suspects as (
    select
        step,
        path,
        role,
        value,
        kind as value_kind,
        origin,
        is_quoted,
        is_named,
        is_changed,
        is_reformed and kind = 'label' and new_kind in ('id', 'number') as was_label,
        list(value) filter (is_quoted and not is_named) over whole_call as quoted_values,
        bool_or(is_reformed or is_changed and is_named and kind != 'number') over whole_call
        or not bool_or(is_changed) over whole_call as was_reformed
    from missed_fields
    window
        whole_call as (
            partition by step order by length(value) desc, value asc
            rows between unbounded preceding and unbounded following
        )
    qualify
        row_number() over (
            partition by step
            order by
                is_quoted desc, is_named desc, is_changed desc, role in ('id', 'name') desc nulls last,
                origin = 'nowhere' desc nulls last, path asc, value asc
        ) = 1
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

-- An error repeats the tool's name and the values sent, whose words say nothing of the cause.
echoes as (
    select
        steps.step,
        list(fields.value order by length(fields.value) desc, fields.value asc) as echoed
    from steps
    inner join argument_fields as fields using (arguments_key)
    where steps.outcome = 'error' and length(fields.value) > 3 and mentions(steps.message, fields.value)
    group by steps.step
),

facts as (
    select
        steps.*,  -- noqa: AM04
        aftermaths.* exclude (step),
        suspects.* exclude (step),
        -- Addresses hold words by chance, and so does a program's output around its error. A class's name is words.
        regexp_replace(lower(split_capitals(case
            when not steps.runs_code
                then without_values(steps.message, list_concat(echoes.echoed, if('_' in steps.tool, [steps.tool], [])))
            when steps.sign not in ('flag', 'field') then without_names(split_part(steps.message, e'\n', 1))
            when steps.is_brief or steps.exit_code is null then without_names(steps.message)
        end)), '\S*/\S*/[^\s:]*', 'path', 'g') as said,
        -- What put it right says what it meant, in any language. Another form of a value mends the arguments, but
        -- another amount or another item only gets round a rule.
        case
            when works_unchanged then if(is_followed_by_write, 'state', 'outage')
            when works_changed then if(was_reformed is false, 'state', 'arguments')
        end as mended_cause,
        coalesce(
            (says(left(said, 200), 'absent') and not says(said, 'crash') or 'key error' in said and is_quoted)
            and not says(said, 'rejected'),
            false
        ) as is_absent,
        -- An absent thing is the model's fault if it made up the id or name, or gave a name for an id. To look for a
        -- thing before making it, or to list what there may be none of, is a sensible check.
        (
            role in ('id', 'name')
            or (is_quoted or is_named or was_label) and coalesce(steps.verb, '') not in ('list', 'search')
        )
        and (origin = 'nowhere' or was_label or value = '' or role = 'id' and value_kind in ('label', 'text', 'email'))
        and not coalesce(is_then_created or works_unchanged, false)
        and not (steps.writes is true and regexp_matches(said, 'directory|enoent')) as is_guess
    from steps
    left join suspects using (step)
    left join aftermaths using (step)
    left join echoes using (step)
    where steps.outcome = 'error'
),

causes as (
    select
        *,  -- noqa: AM04
        split_part(said, e'\n', 1) as first_line,
        says(first_line, 'rejected') as opens_rejected,
        -- After a complaint about the arguments comes advice, or the tool's description.
        left(if(says(first_line, 'invalid'), first_line, said), 200) as head,
        says(said, 'refusal') and not opens_rejected as is_refusal,
        -- The tool's interface turned the call away.
        case
            when exit_code > 0 or runs_code and sign = 'traceback' then null
            when says(said, 'unknown_tool') and (is_offered is not true or is_dispatched) then 'tool'
            when is_offered is null and regexp_extract(message, '(?:name|attribute|KeyError:) ''(.+?)''', 1) = tool
                then 'tool'
            when regexp_matches(said, '^(error: )?unknown \w+\W*$') and '_' in tool and tool in message then 'tool'
            when is_offered is false and (message is null or mentions(message, tool)) then 'tool'
            when lacks_object and not runs_code or keyword != 'null' and mentions(message, parameter) then 'arguments'
            when says(said, 'wrong_kind') and not opens_rejected then 'tool'
            when says(said, 'rejected') and not (runs_code and sign is not distinct from 'line') then 'arguments'
        end as interface_cause,
        -- Something outside the call stopped it.
        case
            when runs_code and says(said, 'failed_check') then null
            -- A parameter may be called `timeout` or `permission`.
            when is_named and says(said, 'invalid') and (says(path, 'denied') or says(path, 'outage')) then null
            when 'limit' in head and says(head, 'outage') then 'outage'  -- A spent quota often comes as a 403.
            when is_refusal or says(head, 'denied') and not (runs_code and is_absent) then 'denied'
            when exit_code = 124 or says(head, 'outage') and not (is_named is true and 'valid' in said) then 'outage'
        end as outside_cause,
        case
            when says(said, 'crash') and not is_absent then coalesce(nullif(mended_cause, 'state'), 'outage')
            when is_absent then if(is_guess, 'arguments', 'state')
            when says(said, 'conflict') then 'state'
            when says(said, 'state') and is_named is not true and 'valid' not in said then 'state'
            when says(said, 'invalid') then if(works_unchanged, 'state', 'arguments')
            when says(said, 'state') or says(said, 'precondition') then 'state'
            -- Business rules speak of things. Only an interface spells a parameter's name, or minds a blank one.
            when is_named and (value = '' or '_' in path and path in message) then 'arguments'
            when 'forbidden' in said then 'denied'
            when says(said, 'server_error') or sign = 'traceback' then 'outage'
        end as worded_cause,
        coalesce(
            if(is_refusal, 'denied', interface_cause),
            outside_cause,
            if(keyword not in ('unlisted', 'null', 'format'), 'arguments', null),
            -- The server's own error means that the code never ran.
            if(runs_code and not (exit_code is null and says(said, 'server_error')), 'code', null),
            worded_cause,
            if(is_offered is false, 'tool', mended_cause)
        ) as cause,
        -- The weakest evidence. It yields to what mended the same error elsewhere, and makes no finding.
        case
            when message is null or said like '{%false}' then null
            when said = '' or exit_code > 0 then 'outage'
            when says(said, 'negation') then 'state'
            when (is_named or is_quoted) and origin = 'nowhere' then 'arguments'
            when writes or is_named or is_quoted then 'state'
        end as likely_cause
    from facts
),

-- The call's own values are variable parts too, and a program's output is not its error.
kinds as (
    select
        *,  -- noqa: AM04
        case
            when not runs_code
                then without_values(message, coalesce(quoted_values, []) || if(cause = 'tool', [tool], []))
            when exit_code > 0 and coalesce(sign, 'flag') = 'flag' and not is_brief then null
            when mentions(statement, regexp_extract(message, ': ([\w.]+)$', 1))
                then regexp_replace(message, '[\w.]+$', '…')
            else split_part(message, e'\n', 1)
        end as wording
    from causes
)

select
    step,
    cause,
    mended_cause,
    likely_cause,
    coalesce(nullif(template_of(wording), ''), 'Exit code ' || exit_code, 'No message') as kind,
    is_refusal,
    is_absent,
    if(is_named or is_quoted or is_changed or is_absent, path, null) as suspect,
    value as suspect_value,
    origin as suspect_origin,
    coalesce(is_named, false) as names_suspect,
    coalesce(next_step, 'stopped') as next_step
from kinds;
