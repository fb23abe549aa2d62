-- Arguments that fail the schema in force.
-- Servers are often laxer than a `format`, and take null for "left out", so those two count only if the call missed.
select
    step,
    if(outcome = 'ok', 'suspected', 'confirmed') as confidence,
    parameter,
    (outcome = 'ok')::integer as needed,
    case
        when keyword = 'required' then format('{} was called without {}, which its schema requires.', name, parameter)
        when keyword = 'additionalProperties' then format('{} was given {}, which its schema forbids.', name, parameter)
        else format('{} of {} broke its schema: {}.', coalesce(parameter, 'The arguments'), name, left(violation, 200))
    end as evidence,
    case
        when keyword = 'required' then format('Say in the description of {} where to get {}.', name, parameter)
        when keyword in ('enum', 'const') then format('List the values of {} in its description.', parameter)
        when keyword like '%Properties'
            then format('Give the parameter that {} stands for the name that the model expects.', parameter)
        when regexp_matches(keyword, '^(min|max|exclusive)')
            then format('State the unit and the limits of {} in its description.', parameter)
        else format('Show an example of {} in its description.', coalesce(parameter, 'a call'))
    end as fix
from steps
left join failures using (step)
where
    keyword not in ('unlisted', 'format', 'null')
    or (keyword in ('format', 'null') and cause = 'arguments')
    or (keyword = 'format' and outcome = 'empty')
