-- One row per agent and model: its latest menu against the context budget. Run after usage/unsent.sql.
with offers as (  -- noqa: ST03
    select
        agent,
        label_set,
        model,
        provider,
        menu_hash,
        sum(requests) as requests,
        bool_or(is_from_catalog is true) as is_inferred,
        bool_or(is_menu_partial) as is_cut,
        max(last_at) as last_at
    from summed_requests()
    where is_charged and in_scope(started_at, agent, model, label_set)
    group by all
),

sized as (
    select
        offers.agent,
        offers.label_set,
        offers.model,
        offers.provider,
        offers.menu_hash,
        offers.requests,
        offers.is_inferred,
        offers.last_at,
        models.context_window,
        count(*) as tools,
        sum(sizes.resident_tokens) as menu_tokens,
        models.preamble_tokens,
        sum(if(sizes.resident_tokens > 0, sizes.prose_tokens, 0)) as prose_tokens,
        bool_or(is_cut or sizes.resident_tokens is null) as is_partial
    from tools_of(offers) as offers
    inner join models
        on offers.model is not distinct from models.model and offers.provider is not distinct from models.provider
    inner join tool_directory as directory using (tool_id)
    inner join definition_sizes as sizes
        on offers.definition_hash = sizes.definition_hash and models.family = sizes.family
    where passes('server', directory.server) and offers.unsent_cause is null
    group by all
)

select
    sized.agent,
    sized.model,
    sum(requests) over same_user as requests,
    sized.tools,
    sized.menu_tokens,
    sized.preamble_tokens,
    sized.prose_tokens / nullif(sized.menu_tokens, 0) as prose_share,
    coalesce(getvariable('context_budget'), sized.context_window) as budget_tokens,
    (sized.menu_tokens + sized.preamble_tokens) / budget_tokens as budget_share,
    sum(sized.requests * sized.menu_tokens) over same_user / sum(sized.requests) over same_user as mean_menu_tokens,
    sized.is_inferred,
    sized.is_partial
from sized
window same_user as (partition by agent, model)
qualify
    row_number() over (
        partition by sized.agent, sized.model
        order by sized.last_at desc nulls last, sized.requests desc, sized.menu_tokens desc, sized.tools desc
    ) = 1
order by budget_share desc nulls last, sized.menu_tokens desc, sized.agent asc, sized.model asc;
