-- One row per conversation.
create view conversations as
select
    conversation_id,  -- The source's own id, or else its first trace's. A second history under one id gets `#2`.
    started_at,  -- UTC. NULL if no record has a time.
    ended_at,  -- When its last step began.
    agent,  -- The first agent in it.
    model,  -- The first model in it.
    environment,  -- The deployment environment.
    service_version,  -- The version of the service when it began.
    project,  -- The folder or project that the agent worked in, where the log names one.
    flow,  -- Its first job or phase label.
    calls,  -- Tool calls in it.
    requests,  -- Model requests in it.
    outcomes.is_success,  -- Whether its task was done, where a source says so.
    outcomes.score  -- Its score, on the source's own scale.
from conversation_totals
left join labels using (label_set)
left join outcomes using (conversation_id);
