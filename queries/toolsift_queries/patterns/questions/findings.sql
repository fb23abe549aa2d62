-- One row per finding, newest first.
select * exclude (label_set)  -- noqa: AM04
from scoped_findings
where
    passes('pattern', pattern)
    and passes('problem', problem_id)
    and passes('conversation', conversation_id)
    and (getvariable('tool') is null or getvariable('tool') in (tool, tool_id))
order by started_at desc nulls last, conversation_id asc, call_index asc, pattern asc, rule asc
limit getvariable('limit');
