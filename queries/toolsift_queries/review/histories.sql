-- One row per problem seen before the window ends: when it began, and where in the window the agent did not recover.
select
    problem_id,
    min(started_at) as first_at,
    coalesce(min(started_at) >= getvariable('since')::timestamp, false) as is_first_seen,
    count(distinct conversation_id) filter (in_window(started_at) and not is_recovered) as unrecovered_conversations
from problem_occurrences
where
    passes_filters(agent, model, label_set) and passes('server', server)
    and (getvariable('until') is null or started_at < getvariable('until'))
group by problem_id;
