-- One row per agent whose latest recorded tool list was cut short, so that its true size is not known.
select agent
from summed_requests()
where menu_hash is not null and in_scope(started_at, agent, model, label_set)
group by agent
having
    coalesce(max(last_at) filter (is_menu_partial) >= max(last_at), bool_and(is_menu_partial));
