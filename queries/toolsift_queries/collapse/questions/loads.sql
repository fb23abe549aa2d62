-- One row per agent, flow, opening tool, set of labels, menu and family of models: what its requests cost.
select
    agent,
    flow,
    opener_id,
    label_set,
    menu_hash,
    family,
    sum(runs) as runs,
    coalesce(sum(watched_runs), 0) as watched_runs,
    sum(requests) as requests,
    sum(priced_requests) as priced_requests,
    coalesce(sum(menu_fit), 0) as menu_fit,
    coalesce(sum(menu_token_usd), 0) as menu_token_usd,
    sum(other_tokens) as other_tokens,
    coalesce(sum(other_usd), 0) as other_usd,
    epoch(min(started_at)) as first_second,
    epoch(max(last_at) filter (where started_at < getvariable('horizon'))) as last_second
from summed_runs()
where in_scope(started_at, agent, model, label_set)
group by all
order by all;
