-- One row per tool, or with the variable `by_problem` per problem: how its conversations ended, and how the other
-- conversations of the same agents and models did. Only conversations with an outcome and a call in scope count.
with callers as materialized (
    select distinct
        conversation_id,
        coalesce(target_id, tool_id) as tool_id
    from scoped_calls
    semi join outcomes using (conversation_id)
),

rated as (
    select
        conversation_totals.conversation_id,
        conversation_totals.agent,
        conversation_totals.model,
        outcomes.is_success,
        outcomes.score
    from conversation_totals
    inner join outcomes using (conversation_id)
    semi join callers using (conversation_id)
),

-- Scores that do not say pass or fail are split at their median, if they are the commoner kind of outcome.
measure as (
    select
        2 * count(is_success) < count(*) as by_score,
        median(score) as median_score,
        min(score) = median(score) as is_mostly_lowest
    from rated
),

ended as materialized (
    select
        rated.conversation_id,
        hash(rated.agent, rated.model) as peer_group,
        measure.by_score,
        case
            when not measure.by_score then not rated.is_success
            when measure.is_mostly_lowest then rated.score <= measure.median_score
            else rated.score < measure.median_score
        end as is_failed
    from rated cross join measure
    where is_failed is not null
),

subjects as (
    select
        tool_id as subject,
        conversation_id
    from callers
    where not getvariable('by_problem')
    union
    select
        problem_id as subject,
        conversation_id
    from problem_occurrences
    where getvariable('by_problem') and in_scope(started_at, agent, model, label_set) and passes('server', server)
),

peers as (
    select
        peer_group,
        count(*) as conversations,
        count(*) filter (is_failed) as failed
    from ended
    group by peer_group
),

own as (
    select
        subjects.subject,
        ended.peer_group,
        ended.by_score,
        count(*) as conversations,
        count(*) filter (ended.is_failed) as failed
    from subjects
    inner join ended using (conversation_id)
    group by all
)

select
    own.subject,
    own.by_score,
    sum(own.conversations) as conversations,
    sum(own.failed) as failed,
    sum(peers.conversations - own.conversations) as other_conversations,
    sum(peers.failed - own.failed) as other_failed
from own
inner join peers using (peer_group)
group by own.subject, own.by_score
order by own.subject;
