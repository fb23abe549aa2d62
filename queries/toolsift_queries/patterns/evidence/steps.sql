-- One row per call, with its outcome and what the rules need to know of it.
create or replace temp table steps as
with joined as (
    select
        calls.*,
        operations.* exclude (operation_key, is_write, description),
        operations.is_write as is_write_by_settings,
        arguments.* exclude (arguments_key, terms, roles, statement),
        results.* exclude (result_hash, is_structured, is_flagged, message),
        string_split(coalesce(arguments.terms, ''), ' ') as terms,
        string_split(coalesce(arguments.roles, ''), ' ') as roles,
        lower(arguments.statement) as statement,
        arguments.arguments_key is not null as has_arguments,
        calls.is_flagged_error or coalesce(results.is_flagged, false) as is_flagged,
        coalesce(results.is_structured, false) as is_structured,
        result_texts.value_hash as answer_hash,
        result_texts.text is not null as has_result,
        if(results.result_hash is null, result_texts.text, concat_ws(e'\n', results.error, results.message)) as whole,
        trim(left(whole, 400), e' \n\r\t') as prose,
        if(results.is_structured and prose = '', left(result_texts.text, 400), prose) as excerpt
    from numbered_calls as calls
    inner join operations on calls.operation_key = operations.operation_key
    left join argument_summaries as arguments on calls.arguments_key = arguments.arguments_key
    left join result_summaries as results on calls.result_hash = results.result_hash
    left join batch_texts as result_texts on calls.result_hash = result_texts.text_hash
),

-- A tool that runs statements does whatever the statement does.
kinds as (
    select
        joined.* exclude (whole),
        replace(lower(coalesce(prose, '')), '’', '''') as said,
        verb_kind = 'command' or (coalesce(verb_kind, 'run') = 'run' and 'command' in roles) as runs_commands,
        coalesce(runs_commands, false) as is_command,
        statement is not null and (is_command or coalesce(verb_kind, 'run') = 'run' or verb = 'query') as runs_statement,
        case
            when not coalesce(runs_statement, false) then null
            when not is_command and says(statement, 'row_reading') and not contains(statement, 'with') then 'get'
            when is_command and says(statement, 'reading_command') and not regexp_matches(statement, '[>;&]') then 'get'
            when says(statement, 'row_change') then 'rows'
            when is_command then if(says(statement, 'writing_command'), 'act', null)
            when says(statement, 'row_reading') then 'get'
            -- A `query` may be plain words.
            when verb_kind is distinct from 'run' and 'statement' not in roles then null
            when says(statement, 'schema_change') then 'schema'
        end as statement_kind,
        case
            when statement_kind is not null then statement_kind
            when 'value' in roles and not is_named_by_verb then 'update'
            else verb_kind
        end as kind,
        coalesce(
            is_write_by_settings,
            statement_kind != 'get',
            not is_read_only,
            kind in ('create', 'update', 'delete', 'act'),
            regexp_matches(coalesce(excerpt, ''), '(?i)affected|(modified|deleted|updated)_?count|^(update|delete) \d+$')
        ) as is_write,
        -- Other values than the arguments that it echoes, or the state of the thing that it names.
        is_structured and payload != '' and (
            not list_has_all(terms, string_split(payload, ' '))
            or regexp_matches(statuses, '(?m)^(status|state)=(fail|errored)')
        ) as has_payload,
        length(said) <= 240 and len(string_split(said, e'\n')) <= 4 and not has_payload
        and coalesce(items, 0) = 0 as is_brief
    from joined
),

-- A status of `failed` on a record that was read is the record's, not the call's.
signs as (
    select
        kinds.*,
        case
            when not is_command then exit_code = 1
            else coalesce(exit_code = 1, regexp_matches(said, '(?m)^(process exited with|exit) code:? -?[1-9]'))
        end as has_exited_badly,
        case
            when not is_structured then false
            when regexp_matches(statuses, '(?m)^((ok|success\w*|succeeded|exito|sucesso|erfolg)=(false|0)|is_error=true)$')
                then is_write or error is not null or not has_payload
            when heading is not null and says(lower(heading), 'error_opening') then true
            when prose != '' and regexp_matches(statuses, '(?m)=[45]\d\d$') then true
            when has_payload and not is_write then false
            else
                error is not null
                or regexp_matches(statuses, '(?m)=(error|fail\w*|[45]\d\d)$|^(errcode|ret)=-?[1-9]')
                or (prose != '' and regexp_matches(statuses, '(?m)^code=(-|[13-9]\d{3,5}$)'))
        end as has_error_status,
        -- What a file, a log or a search holds may be any error at all.
        case
            when is_write or is_command or said = '' then false
            when regexp_matches(said, '^\S+:? +(status:? )?(failed|errored)') then true
            else action = 'help' or regexp_matches(name_words, '\b(logs?|grep|tail|help|errors?|tests?|pytest|lint)\b')
        end as may_quote_errors,
        case
            when has_payload or said = '' or coalesce(items, 0) > 0 or exit_code = 0 then false
            when may_quote_errors and (action = 'help' or not is_brief or contains(said, e'\n')) then false
            when says(said, 'error_opening') then is_brief or coalesce(verb not in ('read', 'cat'), true)
            when not is_brief or is_command or may_quote_errors then false
            when is_write and says(left(said, 12), 'success') and not says(said, 'warning') then false
            when says(left(said, 40), 'validation') or says(left(said, 60), 'permission') then true
            when says(left(said, 60), 'transient') or says(left(said, 60), 'unknown_tool') then true
            else is_write and says(said, 'missing') and not says(said, 'success')
        end as has_error_words,
        case
            when is_write or not has_result then false
            when items > 0 then false
            when items = 0 and kind in ('search', 'list') then list_has_all(terms || [''], string_split(identities, ' '))
            when items = 0 or has_blank then not has_payload
            when said = '' then not is_structured or (exit_code is not null and not has_payload)
            when not is_brief or is_command then false
            else says(said, 'emptiness') or says(left(said, 100), 'missing')
        end as is_empty,
        case
            when not is_brief or said = '' or is_command or action = 'help' then false
            when may_quote_errors then says(left(said, 24), 'validation') and not contains(said, 'failed')
            else says(said, 'negation') and not says(left(said, 12), 'success')
        end as sounds_negative
    from kinds
),

outcomes as (
    select
        signs.*,
        case
            when is_flagged or has_exited_badly or has_error_status or has_error_words then 'error'
            when not has_result then 'unknown'
            -- A brief answer to a tool that was not offered is the framework's, in whatever words.
            when not is_offered and is_brief and (sounds_negative or contains(said, lower(tool))) then 'error'
            when is_empty then 'empty'
            else 'ok'
        end as outcome,
        outcome in ('error', 'empty') or (outcome = 'ok' and sounds_negative) as is_fruitless,
        outcome = 'ok' and not sounds_negative as has_worked,
        if(is_structured and is_fruitless, concat_ws(' ', said, statuses), said) as complaint,
        if(is_fruitless, regexp_extract(complaint, getvariable('phrases.http_status'), 1), '') as http_status,
        case
            when not is_fruitless then null
            when outcome = 'empty' then 'missing'
            when is_command and not says(complaint, 'bad_usage') then 'command'
            when says(complaint, 'unknown_tool') then 'unknown_tool'
            when http_status in ('401', '403') or says(complaint, 'permission') then 'permission'
            when http_status in ('408', '429') or http_status like '5%' then 'transient'
            when says(complaint, 'transient') and not says(complaint, 'validation') then 'transient'
            when statement_kind is null and says(complaint, 'crash') then 'transient'
            when http_status = '409' or says(complaint, 'refusal') then 'refusal'
            when http_status = '404' or says(complaint, 'missing') then 'missing'
            when says(complaint, 'validation') then 'validation'
            else 'other'
        end as failure
    from signs
)

select
    step,
    operation_key,
    conversation_id,
    call_index,
    thread_index,
    turn_index,
    step_index,
    request_index,
    started_at,
    hash(conversation_id, thread_index) as thread,
    turn_of(conversation_id, thread_index, turn_index) as turn,
    tool,
    coalesce(target_id, tool_id) as tool_id,
    target_id is not null as is_dispatched,
    action,
    if(target_id is null, concat_ws(' ', tool, action), action) as name,
    hash(coalesce(target_id, tool_id), action) as operation,
    if(arguments_hash is not null, hash(concat_ws(' ', tool_id, arguments_hash)), null) as call_key,
    menu_hash,
    is_offered,
    has_ended,
    verb,
    coalesce(kind, 'other') as kind,
    name_words,
    is_command,
    is_write,
    is_write or (is_write_by_settings is null and coalesce(kind, 'run') in ('run', 'command', 'wait', 'step')) as may_write,
    'dry_run' in roles as is_dry_run,
    is_free_form,
    has_arguments,
    is_object,
    coalesce(is_schema_checked, false) as is_schema_checked,
    parameter,
    keyword,
    violation,
    terms,
    roles,
    shapes,
    if(is_command or statement_kind is not null or 'statement' in roles, statement, null) as statement,
    answer_hash,
    is_structured,
    items,
    has_payload,
    handles,
    statuses,
    warning,
    is_brief,
    excerpt,
    said,
    http_status,
    outcome,
    is_fruitless,
    has_worked,
    failure
from outcomes;

-- A number that the arguments do not hold may be a count or a new id.
create or replace temp table batch_outcomes as
select
    conversation_id,
    call_index,
    outcome,
    is_write,
    has_arguments,
    is_schema_checked,
    case
        when not is_write or outcome != 'ok' or not is_brief or items is not null then false
        else len(list_filter(regexp_extract_all(said, '\d+'), lambda number: number not in terms::text)) = 0
    end as is_blind_write,
    if(has_worked, nullif(shapes, ''), null) as value_shapes
from steps;
