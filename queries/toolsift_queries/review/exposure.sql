-- One row for all conversations that made a call, then one per tool for those that called it and recorded its answer.
with callers as (
    select bool_or(outcome != 'unknown' and has_arguments) as is_checked
    from scoped_calls
    group by conversation_id
)

select
    null as tool_id,
    count(*) as conversations,
    count(*) filter (is_checked) as checked_conversations
from callers
union all
select
    coalesce(target_id, tool_id) as tool_id,
    sum(first_run_calls) as conversations,
    sum(if(outcome != 'unknown' and has_arguments, first_run_calls, 0)) as checked_conversations
from summed_calls()
where
    first_run_calls > 0
    and in_scope(started_at, agent, model, label_set) and passes('server', server)
group by coalesce(target_id, tool_id);
