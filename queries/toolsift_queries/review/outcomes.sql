-- One row per tool and per problem: how its conversations ended, and how the other conversations of the same agents
-- and models did. Only conversations with an outcome and a call in scope count.
-- As a constant, this spares a store with no outcomes all the rest.
set variable has_outcomes = exists (select 1 from outcomes);

with callers as materialized (
    select distinct
        hash(conversation_id) as conversation,
        coalesce(target_id, tool_id) as tool_id
    from calls
    where getvariable('has_outcomes') and in_scope(started_at, agent, model, label_set) and passes('server', server)
),

peer_groups as materialized (
    select
        conversation_id,
        hash(conversation_id) as conversation,
        hash(agent, model) as peer_group
    from conversation_totals
    where may_follow_since(ended_at) and hash(conversation_id) in (select callers.conversation from callers)
),

rated as materialized (
    select
        peer_groups.conversation,
        peer_groups.peer_group,
        outcomes.is_success,
        outcomes.score
    from peer_groups
    inner join outcomes using (conversation_id)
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
        rated.conversation,
        rated.peer_group,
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
        'tool' as kind,
        tool_id as subject,
        conversation
    from callers
    union all
    select distinct
        'problem' as kind,
        problem_id as subject,
        hash(conversation_id) as conversation
    from problem_occurrences
    where getvariable('has_outcomes') and in_scope(started_at, agent, model, label_set) and passes('server', server)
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
        subjects.kind,
        subjects.subject,
        ended.peer_group,
        ended.by_score,
        count(*) as conversations,
        count(*) filter (ended.is_failed) as failed
    from subjects
    inner join ended using (conversation)
    group by all
)

select
    own.kind,
    own.subject,
    own.by_score,
    sum(own.conversations) as conversations,
    sum(own.failed) as failed,
    sum(peers.conversations - own.conversations) as other_conversations,
    sum(peers.failed - own.failed) as other_failed
from own
inner join peers using (peer_group)
group by own.kind, own.subject, own.by_score
order by own.kind, own.subject;
