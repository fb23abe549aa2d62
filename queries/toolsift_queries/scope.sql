-- The window and filters, as views that every question reads. An unset variable filters nothing.
-- Variables: since and until (UTC; until is exclusive), timezone, agent, model, server, and label_sets,
-- which lists the rows of `labels` that pass the other filters.
-- Where the totals of totals/schema.sql end.
set variable unsummed_from = (select cast(coalesce(min(day), 'infinity') as timestamp) from unsummed_days);

create or replace temp macro in_window(moment) as
(getvariable('since') is null or moment >= getvariable('since'))
and (getvariable('until') is null or moment < getvariable('until'));

create or replace temp macro passes(setting, label) as
getvariable(setting) is null or label = getvariable(setting);

create or replace temp macro passes_filters(agent, model, label_set) as
passes('agent', agent) and passes('model', model)
and (getvariable('label_sets') is null or list_contains(cast(getvariable('label_sets') as bigint[]), label_set));

create or replace temp macro in_scope(moment, agent, model, label_set) as
in_window(moment) and passes_filters(agent, model, label_set);

-- Converting zones is slow: on a large table, first group by time_bucket(interval 15 minute, ...).
create or replace temp macro local_time(moment) as
case
    when coalesce(getvariable('timezone'), 'UTC') = 'UTC' then moment
    else timezone(getvariable('timezone'), timezone('UTC', moment))
end;

create or replace temp macro local_day(moment) as cast(local_time(moment) as date);

create or replace temp view scoped_calls as
from calls
left join labels using (label_set)
where in_scope(started_at, agent, model, label_set) and passes('server', server);

-- A request has no server: questions apply that filter to the tools of its menu.
create or replace temp view scoped_requests as
from requests
left join labels using (label_set)
where in_scope(started_at, agent, model, label_set);

create or replace temp view scoped_conversations as
from conversation_totals
left join labels using (label_set)
where in_scope(started_at, agent, model, label_set);

create or replace temp view scoped_findings as
from findings
where in_scope(started_at, agent, model, label_set) and passes('server', server);
