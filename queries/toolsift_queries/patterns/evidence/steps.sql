-- One row per call, with its outcome. Every rule starts from this table, and docs/rules.md describes it.
-- A failure is `stated` by the source, `worded` at the head of the result, or `inferred` from what surrounds it.
create or replace temp table steps as
with evidence as (
    select
        *,  -- noqa: AM04
        -- A file or a log may begin with an error. The reader's own errors speak of what it was to read.
        if(quotes and reads_source and not runs_code, not says(first_line, 'about_source'), false)
        or coalesce(quotes and coalesce(exit_code, 0) = 0 and says(first_line, 'listing'), false) as is_content,
        case
            when exit_code = 1 and sign is null and says(code, 'searching_statement') then false
            when exit_code > 0 then runs_code or not quotes
            when sign = 'field' then is_brief or not quotes
            when sign = 'record' then writes is not false and verb is not null
            when sign = 'traceback'
                then prefix(said, 'traceback') or not quotes and (runs_code or is_brief or 'traceback' in said)
            when sign = 'embedded' then not quotes and (runs_code or is_brief and not regexp_matches(said, '\n *\d+\t'))
        end as is_stated,
        case
            when exit_code = 0 then says_failing and is_brief and not quotes
            when says_failing then is_brief or not quotes or regexp_matches(said, '^(error|#+ \w+ failed)')
            when sign = 'line' and runs_code then is_brief or not quotes
            when sign = 'line' and is_brief and (not quotes or prefix(opening, left(complaint, 20))) then true
            -- A search that finds nothing has answered. A read by id, or a write, has not.
            when says_nothing_found
                then
                    not runs_code and verb not in ('search', 'list')
                    and (says(said, 'absent') or writes and 'found' in said)
            -- A tool may echo what it was sent.
            when says_complaint then runs_code or is_offered is false or not says(lower(prose), 'complaining')
        end as is_worded,
        is_brief and not is_structured and not runs_code and not says_success and length(said) between 1 and 200
            as is_remark,
        is_object is false and not is_free_form and own_definition_hash is not null as lacks_object,
        -- The call is known to be faulty, and the tool remarks on that.
        is_remark and (
            not is_offered and mentions(said, tool) or keyword != 'null' and mentions(said, parameter)
            or lacks_object and says(said, 'negation')
        ) as is_inferred
    from call_traits
),

ranked as (
    select
        *,  -- noqa: AM04
        case
            when is_flagged_error or sign = 'flag' then 'stated'
            when is_content then null
            when is_stated then 'stated'
            when is_worded then 'worded'
            when is_inferred then 'inferred'
        end as own_evidence
    from evidence
),

-- A remark is a refusal if the agent treats it as one, whatever its language. It changes its arguments and gets another
-- kind of answer, or it takes the same values to another tool.
put_right as (
    select
        own.step,
        own.writes or mentions(own.said, later.tool) or own.operation = later.operation and says(own.said, 'invalid')
            as is_error
    from ranked as own
    inner join ranked as later on own.step + 1 = later.step and own.turn = later.turn
    where
        own.is_remark and not own.is_content and not own.says_nothing_found
        and later.own_evidence is null and later.request != own.request
        and case
            when own.operation != later.operation
                then
                    own.writes is not distinct from later.writes and list_has_any(own.terms, later.terms)
                    and (says(own.said, 'negation') or mentions(own.said, later.tool))
            when own.arguments_hash = later.arguments_hash then false
            when says(own.said, 'invalid') then not says(later.said, 'invalid') and not own.quotes
            else later.is_structured and not later.is_blank
        end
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
    code as statement,
    coalesce(ranked.query, if(verb = 'search', only_value, null)) as query,
    arguments_key,
    coalesce(ranked.terms, []) as terms,
    coalesce(ranked.keys, ranked.terms, []) as keys,
    if(arguments_hash is null, null, key_of([essence], [operation, if(essence is null, arguments_hash, 0)]))
        as same_call,
    is_object,
    lacks_object,
    coalesce(is_schema_checked, false) as is_schema_checked,
    parameter,
    keyword,
    violation,
    is_offered,
    target_id is not null as is_dispatched,
    has_ended,
    result_hash,
    is_brief,
    exit_code,
    sign,
    coalesce(own_evidence, if(put_right.is_error, 'inferred', null)) as failure_evidence,
    case
        when failure_evidence is not null then 'error'
        when is_structured is null then 'unknown'
        when writes or (runs_code and writes is null and not says_nothing_found) then 'ok'
        when is_blank or says_nothing_found or put_right.step is not null then 'empty'
        when verb in ('search', 'list') and is_remark and says(said, 'negation') and not regexp_matches(said, '[\d\n]')
            then 'empty'
        else 'ok'
    end as outcome,
    if(outcome = 'error' and (sign != 'line' or runs_code or not says_failing), coalesce(complaint, opening), opening)
        as message
from ranked
left join put_right using (step);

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
