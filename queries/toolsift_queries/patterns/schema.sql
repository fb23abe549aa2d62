-- What the pattern rules store.

alter table calls add column outcome varchar;  -- `ok`, `empty`, `error` or `unknown`
alter table calls add column is_write boolean;  -- meant to change something
alter table calls add column has_arguments boolean;  -- their text is stored
alter table calls add column is_schema_checked boolean;  -- a valid schema was in force, and the arguments were readable
alter table calls add column is_blind_write boolean;  -- a successful write whose result could not show a no-op
alter table calls add column value_shapes varchar;  -- if it worked, a line of name, kind and shape for each argument

-- One row per mistake. A thrash episode is one, at its first call. Muted problems are left out.
create table findings (
    pattern varchar,  -- `wrong_tool`, `bad_argument`, `thrash` or `silent_no_op`.
    rule varchar,  -- The rule that found it.
    title varchar,  -- What the rule finds, in plain words.
    confidence varchar,  -- `confirmed` or `suspected`.
    conversation_id varchar,  -- As in `tool_calls`.
    call_index integer,  -- The call at fault, or the first of an episode.
    tool varchar,  -- As the model named it.
    server varchar,  -- As in `tool_calls`.
    evidence varchar,  -- What the trace shows, in a sentence.
    fix varchar,  -- The change to the tool's interface that would prevent it.
    problem_id varchar,  -- Shared by findings of one tool, action, rule and parameter or pair. The same in every store.
    tool_id varchar,  -- The tool that ran: behind a dispatcher, its target.
    action varchar,  -- The operation inside a merged tool, or the name given to a dispatcher.
    parameter varchar,  -- The argument at fault, as a dotted path. NULL if none is.
    intended_tool varchar,  -- For a wrong tool, the right one. NULL if the trace does not show it.
    intended_tool_id varchar,  -- Its `tool_id`.
    call_indexes integer[],  -- Every call of the episode, in order.
    is_recovered boolean,  -- Whether the agent went on to do the job. NULL if results were not recorded.
    wasted_tokens bigint,  -- Spent on its wasted calls. A call is charged to one finding, so these add up.
    wasted_usd double,  -- The same in dollars. NULL without a price.
    started_at timestamp,  -- UTC. NULL if not recorded.
    agent varchar,  -- As in `tool_calls`.
    model varchar,  -- As in `tool_calls`.
    environment varchar,  -- As in `tool_calls`.
    service_version varchar,  -- As in `tool_calls`.
    project varchar,  -- As in `tool_calls`.
    label_set bigint  -- Internal.
);

-- One row per finding of a muted problem, with the columns of `findings`.
create table muted_findings as from findings;
alter table muted_findings add column reason varchar;  -- from the settings

-- One row per call that a finding shows was wasted: a faulty call, or any call of an episode but the one needed.
create table wasted_calls (
    conversation_id varchar,  -- as in `calls`
    call_index integer,  -- as in `calls`
    finding_call_index integer,  -- with `pattern`, the finding that it is charged to
    pattern varchar,  -- of that finding
    rule varchar,  -- of that finding
    problem_id varchar,  -- of that finding
    tool_id varchar,  -- as in `calls`
    target_id varchar,  -- as in `calls`
    action varchar,  -- as in `calls`
    server varchar,  -- as in `calls`
    call_tokens bigint,  -- its arguments, result and later carrying: the part of its tool's spend that was wasted
    call_usd double,  -- the same in dollars
    wasted_tokens bigint,  -- with the model request too, where that asked for nothing but wasted calls
    wasted_usd double,  -- the same in dollars
    started_at timestamp,  -- as in `calls`
    agent varchar,  -- as in `calls`
    model varchar,  -- as in `calls`
    label_set bigint  -- as in `calls`
);

-- One row per call and rule that only other conversations can settle, with the columns of `findings`.
create table candidates as from findings;
alter table candidates add column cues varchar[];  -- what a lesson may recognise it by
alter table candidates add column target_id varchar;  -- as in `calls`
alter table candidates add column called_tool_id varchar;  -- `tool_id` in `calls`
alter table candidates add column call_tokens bigint;  -- as in `wasted_calls`
alter table candidates add column call_usd double;  -- as in `wasted_calls`
alter table candidates add column is_judged boolean;  -- by the lessons as they stand

-- One row per wrong tool that a sibling put right.
create table recoveries (
    conversation_id varchar,  -- as in `calls`
    tool_id varchar,  -- the wrong one
    action varchar,  -- its action
    cues varchar[],  -- the shape of its key value, and its answer
    intended_tool varchar,  -- the sibling
    intended_tool_id varchar  -- its id
);

-- One row per operation, topic and cue: running totals over all conversations.
create table tallies (
    tool_id varchar,  -- the tool that ran
    action varchar,  -- as in `calls`
    server varchar,  -- of a tool that worked
    topic varchar,  -- `worked`, `recovered` or `unrecovered`
    cue varchar,  -- a line of `value_shapes`, or a cue of `candidates` or `recoveries`
    intended_tool varchar,  -- of a recovery
    intended_tool_id varchar,  -- of a recovery
    calls bigint  -- how many
);

-- One row per cue that makes a candidate a finding.
create table lessons (
    rule varchar,  -- of the candidates
    tool_id varchar,  -- of the candidates
    action varchar,  -- of the candidates
    cue varchar,  -- one of their cues
    intended_tool varchar,  -- for a confusion
    intended_tool_id varchar  -- for a confusion
);

-- One row per failed call.
create table call_failures (
    conversation_id varchar,
    call_index integer,
    problem_id varchar,
    tool varchar,
    tool_id varchar,
    server varchar,
    action varchar,
    cause varchar,
    kind varchar,
    message varchar,
    next_step varchar,
    is_recovered boolean,
    is_refusal boolean,
    started_at timestamp,
    agent varchar,
    model varchar,
    label_set bigint
);

-- One row per finding, and per failed call that no finding explains.
create view problem_occurrences as
from findings
union all by name
select
    failures.* exclude (message, next_step, is_refusal),
    'failure' as pattern,
    coalesce(cause, 'unknown') as rule,
    'Calls fail' as title,
    'confirmed' as confidence,
    message as evidence,
    '' as fix,
    [call_index] as call_indexes,
    labels.* exclude (label_set)
from call_failures as failures
left join labels using (label_set)
anti join findings using (conversation_id, call_index)
where not is_refusal;

-- One row per call behind a problem.
create view problem_calls as
select problem_id, conversation_id, unnest(call_indexes) as call_index, tool_id, server, started_at, agent, model, label_set
from problem_occurrences;
