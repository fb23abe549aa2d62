-- One row per conversation that has the problem in the variable `problem_id`, timed by its first bad call.
create or replace temp table hurt as
select
    conversation_id,
    min(started_at) as started_at,
    min(agent) as agent,
    bool_or(not is_recovered) as is_unrecovered,
    sum(wasted_tokens) as wasted_tokens,
    sum(wasted_usd) as wasted_usd
from problem_occurrences
where
    problem_id = getvariable('problem_id')
    and in_scope(started_at, agent, model, label_set) and passes('server', server)
group by conversation_id;

select *  -- noqa: AM04
from hurt
order by started_at, conversation_id;
