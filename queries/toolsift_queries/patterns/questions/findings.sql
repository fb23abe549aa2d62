-- One row per finding, newest first. The id of a kind of failure gives its failed calls, in the same columns.
select * exclude (label_set)  -- noqa: AM04
from (
    from scoped_findings
    union all by name
    select * exclude (cause, kind)  -- noqa: AM04
    from problem_occurrences
    where
        getvariable('problem') is not null and pattern = 'failure'
        and in_scope(started_at, agent, model, label_set) and passes('server', server)
) as occurrences
where
    passes('pattern', pattern)
    and passes('problem', problem_id)
    and passes('conversation', conversation_id)
    and (getvariable('tool') is null or getvariable('tool') in (tool, tool_id))
order by started_at desc nulls last, conversation_id asc, call_index asc, pattern asc, rule asc
limit getvariable('limit');
