-- An error that says nothing of its cause means what put it right elsewhere.
-- This is stored, since any grouping inside `tool_calls` makes DuckDB read the texts for every query of that view.
delete from learnt_causes;

insert into learnt_causes
select
    problem_id,
    mode(mended_cause order by mended_cause) as cause
from failed_calls
where mended_cause is not null
group by problem_id;
