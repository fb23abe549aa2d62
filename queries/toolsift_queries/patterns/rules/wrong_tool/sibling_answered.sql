-- A miss, after which another tool of the same sort works with the same key values.
-- Check then create, search then get, and a fallback in an outage are all sound use.
select
    miss.step,
    'suspected' as confidence,
    later.tool as intended_tool,
    later.tool_id as intended_tool_id,
    format(
        '{} {}. {} then worked with the same values.', miss.name, answer_of(miss.outcome, miss.message), later.name
    ) as evidence,
    format(
        'Say in the descriptions of {} and {} which is for what, or merge them.', miss.name, later.name
    ) as fix
from sequels
inner join steps as miss on sequels.step = miss.step
inner join steps as later on sequels.later_step = later.step
left join failures on sequels.step = failures.step
where
    sequels.has_worked and later.tool_id != miss.tool_id
    and (sequels.takes_keys or sequels.is_next and sequels.takes_query)
    and case
        when failures.cause = 'tool' then true
        when miss.runs_code or later.runs_code or failures.cause in ('outage', 'denied') then false
        when later.writes
            then
                miss.writes is not false and miss.outcome = 'error'
                and if(
                    later.verb is not distinct from 'create',
                    miss.verb = 'create' and sequels.is_next and list_has_all(later.terms, miss.terms),
                    failures.is_absent and later.verb = miss.verb or later.terms = miss.terms
                )
        when miss.writes or not sequels.is_same_turn then false
        when miss.outcome = 'empty' and miss.query is not null then coalesce(later.verb, 'get') in ('search', 'get')
        -- An empty list has answered the question, but a remark in place of a record has not.
        when miss.outcome = 'empty'
            then
                sequels.is_next and later.terms = miss.terms and later.verb is not distinct from miss.verb
                and miss.message is not null and coalesce(miss.verb, 'get') = 'get'
        when failures.cause = 'arguments' and not failures.is_absent then false
        when sequels.is_next and later.terms = miss.terms and later.verb is distinct from 'search' then true
        else later.verb is not distinct from miss.verb and (failures.is_absent or failures.cause is null)
    end
    -- If the first tool goes on to work with these values, it only came too soon.
    and miss.step not in (
        select again.step from sequels as again
        where again.is_same_tool and again.has_worked and again.takes_keys
    )
qualify row_number() over (partition by miss.step order by later.step) = 1
