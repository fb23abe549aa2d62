-- What Python extracts from a batch's texts, once for each distinct one. No row here is a judgement.

-- One row per tool, action and definition that the batch calls.
create or replace temp table operations (
    operation_key bigint,
    verb varchar,  -- from its action, name or description
    verb_kind varchar,  -- get, list, search, create, update, delete, act, run, command, wait or step
    is_named_by_verb boolean,  -- the verb is not from its description
    name_words varchar,
    past_forms varchar,  -- of those words, joined by spaces
    description varchar,
    may_set boolean,  -- its description says that it reads a thing or sets it
    is_imperative boolean,  -- its description opens with a verb, known or not
    is_read_only boolean,  -- by its annotations
    is_free_form boolean,
    is_write boolean  -- by the settings
);

-- One row per arguments and definition.
create or replace temp table argument_summaries (
    arguments_key bigint,
    is_object boolean,
    is_schema_checked boolean,
    parameter varchar,  -- of the first violation of the schema
    keyword varchar,  -- that failed; `null` for a null optional parameter, and `unlisted` for one that it does not have
    violation varchar,
    terms varchar,  -- its values but paging and options, folded and joined by spaces
    shapes varchar,  -- a line of name, kind and shape for each
    roles varchar,  -- of its parameters, joined by spaces
    statement varchar  -- SQL, a command or a query
);

-- One row per statement that a tool ran. Filled by statement_kinds.sql.
create or replace temp table statement_kinds (
    operation_key bigint,
    arguments_key bigint,
    statement_kind varchar
);

-- One row per result that may be structured or wrapped.
create or replace temp table result_summaries (
    result_hash bigint,
    is_structured boolean,
    is_flagged boolean,  -- as an error, by an envelope
    message varchar,  -- the prose in it, any error first
    heading varchar,  -- prose that comes before its structure
    has_error_key boolean,  -- that holds something
    warning varchar,
    statuses varchar,  -- lines such as `ok=false`
    exit_code integer,  -- 0 or 1
    items integer,  -- in its outer lists; NULL if it has none
    has_blank boolean,  -- a null, an empty object or a total of zero
    payload varchar,  -- its first few other values, folded and joined by spaces
    identities varchar,  -- those of them that are ids or names
    handles varchar  -- the values outside its lists, among which is any cursor
);

-- One row per value in the arguments or result of a call that a rule looks into.
create or replace temp table fields (
    step integer,
    side varchar,  -- `arguments` or `result`
    path varchar,  -- dotted, without list positions
    key varchar,  -- the last name of the path, folded
    label varchar,  -- the words of that name; for a count in prose, its clause
    parent varchar,  -- the words of the name before it
    record integer,  -- shared by the fields of one object
    is_listed boolean,
    role varchar,  -- a key of `[parameters]` or `[keys]` in the vocabulary, or `choice`, `column`, `stated`, `counted`
    value varchar,  -- for a list, its length
    folded varchar,  -- without case, accents, spaces or punctuation
    kind varchar,  -- id, label, email, date, number, text, flag, null, list or masked
    shape varchar
);

-- One row per mistake that a rule proposes. Where several have the same call, the lowest rank stands.
create or replace temp table proposals (
    pattern varchar,
    rule varchar,
    rank integer,
    is_candidate boolean,  -- only other conversations can settle it
    step integer,
    confidence varchar,
    evidence varchar,
    fix varchar,
    parameter varchar,
    intended_tool varchar,
    intended_tool_id varchar,
    episode integer[],  -- its steps, for thrash
    needed integer,  -- how many of its first calls were not wasted
    is_recovered boolean,  -- NULL: whether a retry worked
    cues varchar[]  -- what other conversations may learn from it, or recognise it by
);

-- One row per call, numbered so that a thread's calls are consecutive.
create or replace temp table numbered_calls as
with numbers as (
    select
        rowid as call_row,
        row_number() over (order by conversation_id, thread_index, call_index)::integer as step
    from batch_calls
)

select
    numbers.step,
    key_of([tool, tool_id, target_id, action], [definition_hash, target_definition_hash]) as operation_key,
    key_of([action, target_id], [arguments_hash, definition_hash, target_definition_hash]) as arguments_key,
    batch_calls.*  -- noqa: AM04
from batch_calls
left join numbers on batch_calls.rowid = numbers.call_row;
