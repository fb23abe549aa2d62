-- A failure that names another tool, which then does the job.
-- A tool that must come first, or that looks up a value, is no rival: the first tool is tried again after it.
select
    miss.step,
    if(sequels.takes_keys, 'confirmed', 'suspected') as confidence,
    later.tool as intended_tool,
    later.tool_id as intended_tool_id,
    format('{} {}. The agent then used {}.', miss.name, answer_of(miss.outcome, miss.message), later.name) as evidence,
    format('Say in the description of {} when to use {}, or let one tool do both jobs.', miss.name, later.name) as fix
from sequels
inner join steps as miss on sequels.step = miss.step
inner join steps as later on sequels.later_step = later.step
left join failures on sequels.step = failures.step
anti join retries on sequels.step = retries.step
where
    sequels.has_worked and later.tool_id != miss.tool_id
    and not says(lower(miss.message), 'outage') and not says(lower(miss.message), 'precondition')
    and (
        sequels.takes_keys
        or failures.cause is distinct from 'code' and later.writes is not distinct from miss.writes
        and (sequels.shares_value or sequels.is_next and later.writes)
    )
    and mentions(miss.message, split_part(later.tool, '__', -1))
    -- A plain word, such as `search`, is a tool's name only where the message or the next write shows it to be one.
    and (
        regexp_matches(later.tool, '[_.-]|[a-z][A-Z]') or regexp_matches(lower(miss.message), '\b(tool|use|instead)\b')
        or sequels.is_next and miss.writes and later.writes and not miss.runs_code
    )
qualify row_number() over (partition by miss.step order by later.step) = 1
