-- One row per agent whose latest recorded tool list was cut short, so that its true size is not known.
select agent
from scoped_requests
where menu_hash is not null
group by agent
having
    coalesce(max(started_at) filter (is_menu_partial) >= max(started_at), bool_and(is_menu_partial));
