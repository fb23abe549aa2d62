-- One row per call, with its outcome. Every rule starts from this table.
create or replace temp table steps as
with values_sent as (
    select
        arguments_key,
        list(distinct folded order by folded) as terms,
        list(distinct folded order by folded) filter (role in ('id', 'name', 'query', 'pattern', 'statement')) as keys,
        min(value) filter (role in ('query', 'pattern')) as query,
        min(value) as any_text,
        bool_or(kind = 'text' and says(lower(value), 'complaining')) as has_complaint
    from argument_fields
    where coalesce(role, '') not in ('paging', 'option', 'dry_run') and kind not in ('flag', 'null', 'masked')
    group by arguments_key
),

arguments as (
    select
        argument_summaries.*,  -- noqa: AM04
        values_sent.* exclude (arguments_key),
        case
            when says(lower(statement), 'writing_statement') then true
            when says(lower(statement), 'reading_statement') then false
            when says(lower(statement), 'uncounted_statement') then true
        end as is_writing_statement
    from argument_summaries
    left join values_sent using (arguments_key)
),

wordings as (
    select
        *,  -- noqa: AM04
        lower(opening) as said,
        says(said, 'success') as says_success,
        is_brief and says(said, 'nothing_found') as says_nothing_found,
        says(said, 'failing') and not (says_success and is_brief and not prefix(said, 'error')) as says_failing,
        is_brief and says(left(split_part(said, e'\n', 1), 160), 'complaining') and not says_success
        and not prefix(said, '"')
            as says_complaint
    from result_summaries
),

traits as (
    select
        calls.*,  -- noqa: AM04
        operations.* exclude (operation_key, is_write, verb),
        arguments.* exclude (arguments_key, statement),
        wordings.* exclude (result_hash),
        -- A tool that is named for what it writes, such as a file, stores code and does not run it.
        if(operations.verb in ('create', 'update') and is_writing_statement is null, null, statement) as statement,
        coalesce(operations.verb, if(arguments.query is not null, 'search', null)) as verb,
        coalesce(operations.is_set_as_write, arguments.is_writing_statement, operations.is_write) as writes,
        operations.verb = 'command'
        or operations.verb = 'run' and (operations.is_free_form or says(operations.name_words, 'running_tool')) as is_shell,
        says(operations.name_words, 'quoting_tool') and operations.is_write is not true as is_quoting_tool
    from numbered_calls as calls
    inner join operations using (operation_key)
    left join arguments using (arguments_key)
    left join wordings using (result_hash)
),

-- The source's own word comes first, then the structure of the result, and last its words.
-- What a tool was asked to fetch is data, whatever errors it holds.
ranked as (
    select
        *,  -- noqa: AM04
        coalesce(statement is not null or is_shell, false) as runs_code,
        if(runs_code, writes is false, is_quoting_tool) as quotes,
        is_brief and not is_structured and not runs_code and length(said) between 1 and 200 and not says_success
            as is_remark,
        case
            when is_flagged_error or sign = 'flag' then 'stated'
            when quotes and not runs_code and contains(name_words, 'file') and not says(split_part(lower(coalesce(opening, complaint)), e'\n', 1), 'about_file')
                then null
            when exit_code > 0 and (runs_code or not quotes and (is_brief or writes is not false)) then 'stated'
            when sign = 'field' and (is_brief or not quotes) then 'stated'
            when sign = 'record' and writes is not false and verb is not null then 'stated'
            when sign = 'traceback' and (not quotes or prefix(said, 'traceback')) then 'stated'
            when sign = 'embedded' and not quotes and (runs_code or is_brief) then 'stated'
            when exit_code = 0 then if(says_failing and is_brief and not quotes, 'worded', null)
            when says_failing and (is_brief or not quotes or regexp_matches(said, '^(error|#+ \w+ failed)')) then 'worded'
            when sign = 'line' and if(runs_code, is_brief or not quotes, is_brief and (not quotes or prefix(opening, left(complaint, 20)))) then 'worded'
            when says_nothing_found and (runs_code or coalesce(verb, 'list') in ('search', 'list')) then null
            when says_nothing_found and (says(said, 'absent') or writes and contains(said, 'found')) then 'worded'
            when says_complaint and not says_nothing_found and (runs_code or not is_offered or has_complaint is not true) then 'worded'
            -- The call is known to be faulty, and the tool answers with a remark on that.
            when is_remark and (not is_offered and mentions(said, tool) or mentions(said, parameter) and keyword != 'null')
                then 'inferred'
            when is_remark and not is_object and not is_free_form and own_definition_hash is not null and says(said, 'negation')
                then 'inferred'
        end as failure_evidence,
        key_of([conversation_id], [thread_index]) as thread,
        key_of([conversation_id], [thread_index, turn_index]) as turn,
        coalesce(request_index, -step) as request,
        key_of([tool_id, own_action], [0]) as operation
    from traits
),

-- A short answer is a refusal if the agent treats it as one. It changes its arguments and gets another kind of answer,
-- or it takes the same values to another tool.
put_right as (
    select
        own.step,
        own.operation = later.operation and says(own.said, 'invalid') or mentions(own.said, later.tool) as is_error
    from ranked as own
    inner join ranked as later on own.step + 1 = later.step and own.turn = later.turn
    where
        own.is_remark and not own.says_nothing_found and later.failure_evidence is null and later.request != own.request
        and case
            when own.operation != later.operation
                then
                    own.writes is not distinct from later.writes and list_has_any(own.terms, later.terms)
                    and (says(own.said, 'negation') or mentions(own.said, later.tool))
            when own.arguments_hash = later.arguments_hash then false
            when says(own.said, 'invalid') then not says(later.said, 'invalid') and not own.quotes
            else later.is_structured and not later.is_blank
        end
),

reactions as (
    select
        *,  -- noqa: AM04
        put_right.step is not null as was_put_right
    from ranked
    left join put_right using (step)
)

select
    step,
    conversation_id,
    call_index,
    step_index,
    thread,
    turn,
    request,
    started_at,
    tool,
    tool_id,
    action,
    operation,
    tool || coalesce(' ' || own_action, '') as name,
    name_words,
    verb,
    undone_states,
    writes,
    runs_code,
    statement,
    coalesce(query, if(verb = 'search' and len(reactions.terms) = 1, any_text, null)) as query,
    arguments_key,
    coalesce(terms, []) as terms,
    coalesce(keys, terms, []) as keys,
    reactions.keys is not null or len(reactions.terms) = 1 as has_keys,
    if(arguments_hash is null, null, key_of([essence], [operation, if(essence is null, arguments_hash, 0)])) as same_call,
    is_object,
    is_object is false and not is_free_form and own_definition_hash is not null as lacks_object,
    coalesce(is_schema_checked, false) as is_schema_checked,
    parameter,
    keyword,
    violation,
    is_offered,
    target_id is not null as is_dispatched,
    menu_hash,
    has_ended,
    result_hash,
    is_brief,
    is_structured,
    exit_code,
    sign,
    coalesce(failure_evidence, if(was_put_right and (writes or is_error), 'inferred', null))
        as evidence_rank,
    case
        when evidence_rank is not null then 'error'
        when is_structured is null then 'unknown'
        when writes or (runs_code and writes is null and not says_nothing_found) then 'ok'
        when is_blank or says_nothing_found or was_put_right then 'empty'
        when verb in ('search', 'list') and is_remark and says(said, 'negation') and not regexp_matches(said, '[\d\n]') then 'empty'
        else 'ok'
    end as outcome,
    if(outcome = 'error' and not (sign is not distinct from 'line' and says_failing and not runs_code), coalesce(complaint, opening), opening) as message
from reactions;

-- One row per call, with the columns that are stored with it.
-- A write is blind if its short answer has no record, and no number but those that it was sent.
create or replace temp table batch_outcomes as
select
    conversation_id,
    call_index,
    outcome,
    coalesce(writes, false) as is_write,
    is_object is not null as has_arguments,
    is_schema_checked,
    case
        when writes and outcome = 'ok' and is_brief and texts.text is not null
            then
                not regexp_matches(texts.text, ',.*,|\[\]')
                and list_has_all(regexp_extract_all(terms::text, '\d+'), regexp_extract_all(texts.text, '\d+'))
        else false
    end as is_blind_write
from steps
left join batch_texts as texts on if(writes and is_brief, result_hash, null) = texts.text_hash;
