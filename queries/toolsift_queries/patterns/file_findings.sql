-- Stores the rows of `priced` that are findings, apart from those that are muted.
create or replace temp view new_findings as
select * exclude (is_candidate, cues, called_tool_id, target_id, call_tokens, call_usd)  -- noqa: AM04
from (select columns(lambda name: name not in ('environment', 'service_version', 'project')) from priced)
left join labels using (label_set)
where not is_candidate;

insert into findings by name
select * exclude (reason)  -- noqa: AM04
from new_findings
where reason is null
order by started_at;

insert into muted_findings by name
from new_findings
where reason is not null;
