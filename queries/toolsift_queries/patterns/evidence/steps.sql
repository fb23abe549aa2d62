-- One row per call, with its outcome and what the rules need to know of it.
-- DuckDB repeats an aliased expression wherever its own select uses it, so costly ones have a step to themselves.
create or replace temp table steps as
with joined as (
    select
        calls.*,
        operations.* exclude (operation_key, is_write, description),
        operations.is_write as is_write_by_settings,
        arguments.* exclude (arguments_key, terms, roles, statement),
        results.* exclude (result_hash, is_structured, is_flagged, message),
        statement_kinds.statement_kind,
        string_split(coalesce(arguments.terms, ''), ' ') as terms,
        string_split(coalesce(arguments.roles, ''), ' ') as roles,
        runs_commands(operations.verb_kind, arguments.roles) as is_command,
        arguments.statement,
        says(lower(calls.action), 'help') is true as is_help,
        arguments.arguments_key is not null as has_arguments,
        calls.is_flagged_error or coalesce(results.is_flagged, false) as is_flagged,
        coalesce(results.is_structured, false) as is_structured,
        coalesce(texts.respelt_hash, texts.text_hash) as answer_hash,
        texts.text is not null as has_result,
        if(results.is_structured, left(texts.text, 400), null) as raw_start,
        left(coalesce(if(results.result_hash is null, texts.text, results.message), ''), 400) as untrimmed
    from numbered_calls as calls
    left join operations on calls.operation_key = operations.operation_key
    left join argument_summaries as arguments on calls.arguments_key = arguments.arguments_key
    left join statement_kinds
        on calls.operation_key = statement_kinds.operation_key and calls.arguments_key = statement_kinds.arguments_key
    left join result_summaries as results on calls.result_hash = results.result_hash
    left join batch_texts as texts on calls.result_hash = texts.text_hash
),

trimmed as (
    select
        * exclude (untrimmed),
        case
            when prefix(untrimmed, e'### Result\n') then untrimmed[12:]
            when strlen(untrimmed) < 300 and (untrimmed[1] <= ' ' or untrimmed[-1] <= ' ')
                then trim(untrimmed, e' \n\r\t')
            else untrimmed
        end as prose,
        -- A tool that runs statements does whatever the statement does.
        coalesce(
            statement_kind,
            if(not is_named_by_verb and 'value' in roles, 'update', null),
            case
                when is_named_by_verb or not may_set or len(terms) < 2 then null
                when e'\tnumber\t' in shapes or (not is_structured and lower(prose) = 'ok') then 'update'
                when payload = '' and items is null and not has_blank and prose = '' and suffix(statuses, '=true')
                    then 'update'
            end,
            verb_kind
        ) as kind,
        -- Other values than the arguments that it echoes, or the state of the thing that it names.
        case
            when not is_structured or payload = '' then false
            when list_has_all(terms, string_split(payload, ' '))
                then regexp_matches(statuses, '(?m)^(status|state)=(fail|errored)')
            else true
        end as has_payload
    from joined
),

kinds as (
    select
        * exclude (raw_start),
        case when is_structured and prose = '' then raw_start when has_result then prose end as excerpt,
        replace(lower(prose), '’', '''') as said,
        coalesce(
            is_write_by_settings,
            statement_kind != 'get',
            not is_read_only,
            if(is_command and says(left(prose, 40), 'script_count'), true, null),
            if(kind = 'run', null, kind in ('create', 'update', 'delete', 'act')),
            -- With no other clue, an answer that counts changes, has its own verb in the past, or only says "ok".
            coalesce(kind, 'run') = 'run' and not is_command and (
                regexp_matches(coalesce(raw_start, left(prose, 100)), getvariable('phrases.driver_count'))
                or len(list_filter(
                    nonblank(string_split(past_forms, ' ')),
                    lambda form: contains(lower(coalesce(raw_start, left(prose, 100))), form)
                )) > 0
                or case
                    when kind is not null or items is not null or has_blank or strlen(prose) > 100 then false
                    when is_imperative and len(string_split(payload, ' ')) < 5 and counts_change(raw_start) then true
                    when is_imperative and statuses != '' and regexp_matches(raw_start, '[a-z]{3}ed\W{2,3}\d{1,6}[,}]')
                        then identities = ''
                    when is_imperative and regexp_matches(prose, '\b\d+ (\w+ ){1,2}\w{3,}ed\b|\w{3}ed \d+ [a-z]')
                        then not says(lower(prose), 'looked_at')
                    when not is_structured
                        then says(lower(prose), 'success') and (strlen(prose) < 16 or counts_change(prose))
                    when payload = '0' then statuses != '' and counts_change(raw_start)
                    else payload = '' and prose = '' and regexp_matches(statuses, '^(ok|succe\w+)=true$')
                end
            )
        ) as is_write,
        length(prose) <= 240 and len(string_split(prose, e'\n')) <= 4 and not has_payload
        and coalesce(items, 0) = 0 as is_brief
    from trimmed
),

-- What a file, a log, a test run or a job's status holds may be any error at all.
openings as (
    select
        *,
        if(is_brief or not is_structured or heading is not null, says(left(said, 60), 'error_opening'), false)
            as opens_as_error,
        if(is_brief, says(left(said, 12), 'success'), false) as opens_as_success,
        -- A complaint is in the first line, and has no line number.
        if(
            is_brief and not regexp_matches(said, '^\d+[|\t→]'),
            says(split_part(left(said, if(kind = 'search' and 'query' in roles, 16, 40)), e'\n', 1), 'validation'),
            false
        ) as opens_as_invalid,
        if(is_brief, says(left(said, 100), 'missing'), false) as says_missing,
        case
            when is_write or is_command or said = '' then false
            when is_help or regexp_matches(name_words, getvariable('phrases.quoting_tool')) then true
            else regexp_matches(left(said, 60), '^\S+:? +(status:? )?(failed|errored)')
        end as may_quote_errors
    from kinds
),

-- A status of `failed` on a record that was read is the record's, not the call's.
signs as (
    select
        *,
        case
            when not is_command or exit_code is not null then exit_code = 1
            else regexp_matches(said, '(?m)^(process exited with|exit) code:? -?[1-9]')
        end as has_exited_badly,
        case
            when not is_structured then false
            when regexp_matches(statuses, getvariable('phrases.false_status'))
                then is_write or has_error_key or not has_payload or (identities = '' and items is null)
            when heading is not null and opens_as_error then true
            when prose != '' and regexp_matches(statuses, '(?m)=[45]\d\d$') then true
            when has_payload and not is_write then false
            when not (is_write or has_error_key) and statuses = 'state=failed' and says(name_words, 'polled') then false
            else
                has_error_key or regexp_matches(statuses, getvariable('phrases.error_status'))
                or (prose != '' and regexp_matches(statuses, '(?m)^code=(-|[13-9]\d{3,5}$)'))
        end as has_error_status,
        case
            when has_payload or said = '' or coalesce(items, 0) > 0 or exit_code = 0 then false
            when may_quote_errors and (is_help or not is_brief or contains(said, e'\n')) then false
            -- A file may open with an error of its own. The tool's is one line, or about the file or the call.
            when (opens_as_error or opens_as_invalid) and verb in ('read', 'cat')
                then is_brief and (
                    not contains(said, e'\n') or says_missing or says(said, 'permission') or says(said, 'demand')
                    or lists_any(said, terms)
                )
            when opens_as_error then true
            when not is_brief or is_command or may_quote_errors or (is_write and opens_as_success) then false
            when opens_as_invalid or (is_write and says_missing) then true
            -- "DNS record created" is no outage.
            when is_write and says(said, 'success') and not says(said, 'negation') then false
            else
                says(left(said, 60), 'permission') or says(left(said, 60), 'transient')
                or says(left(said, 60), 'unknown_tool')
        end as has_error_words,
        case
            when is_write or not has_result or items > 0 then false
            when kind = 'run' and action is not null and said = '' and not is_structured then false
            when
                items = 0 and kind in ('search', 'list')
                then list_has_all(terms || [''], string_split(identities, ' '))
            when payload = '0' and kind in ('search', 'list') then true
            when regexp_matches(statuses, getvariable('phrases.empty_status')) then true
            -- A record may be no more than what was asked for, its state and a blank.
            when
                items is null and payload != '' and statuses != ''
                and not regexp_matches(statuses, getvariable('phrases.call_status'))
                then false
            when items = 0 or has_blank then not has_payload
            when said = '' then not is_structured or (exit_code is not null and not has_payload)
            when not is_brief or is_command then false
            when kind in ('search', 'list') and regexp_matches(said, '^\D*[:=] ?0\W*$') then true
            else says_missing or says(left(said, 100), 'emptiness')
        end as is_empty,
        case
            when not is_brief or said = '' or is_command or is_help or opens_as_success then false
            when may_quote_errors then opens_as_invalid and not contains(said, 'failed')
            else says(said, 'negation')
        end as sounds_negative
    from openings
),

outcomes as (
    select
        *,
        case
            when is_flagged or has_exited_badly or has_error_status or has_error_words then 'error'
            when not has_result then 'unknown'
            -- A brief answer to a tool that was not offered is the framework's, in whatever words.
            when not is_offered and is_brief and (sounds_negative or contains(said, lower(tool))) then 'error'
            when not is_offered and contains(left(said, 100), lower(tool)) and not has_payload then 'error'
            when is_empty then 'empty'
            else 'ok'
        end as outcome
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
    is_write
    or (is_write_by_settings is null and coalesce(kind, 'run') in ('run', 'command', 'wait', 'step')) as may_write,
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
    if(is_command or statement_kind is not null or 'statement' in roles, lower(statement), null) as statement,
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
    outcome,
    outcome in ('error', 'empty') or (outcome = 'ok' and sounds_negative) as is_fruitless,
    outcome = 'ok' and not sounds_negative as has_worked,
    outcome = 'ok' and is_brief and said != '' and not (sounds_negative or opens_as_success or is_command)
    and not may_quote_errors as is_unclear,
    null::varchar as http_status,
    null::varchar as failure
from outcomes;
