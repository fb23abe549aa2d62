-- One row per call, with the columns that are stored with it.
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
        else len(list_filter(regexp_extract_all(said, '\d+'), lambda digits: not contains(terms::text, digits))) = 0
    end as is_blind_write,
    if(has_worked, nullif(shapes, ''), null) as value_shapes
from steps;

insert into call_failures by name
select
    calls.conversation_id, calls.call_index, calls.tool, coalesce(calls.target_id, calls.tool_id) as tool_id, calls.server,
    calls.action, left(steps.excerpt, 300) as message,
    regexp_replace(left(coalesce(steps.excerpt, ''), 100), '\S*\d\S*', '…', 'g') as kind,
    left(md5(coalesce(calls.target_id, calls.tool_id) || kind), 8) as problem_id,
    'stopped' as next_step, false as is_recovered, false as is_refusal, calls.started_at, calls.agent, calls.model, calls.label_set
from numbered_calls as calls inner join steps on calls.step = steps.step
where steps.outcome = 'error';
