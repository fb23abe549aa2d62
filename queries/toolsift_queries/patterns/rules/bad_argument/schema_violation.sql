-- Arguments that fail the schema in force.
-- Servers are often laxer than a `format`, and take null for "left out", so those two count only if the call failed.
select
    step,
    'confirmed' as confidence,
    parameter,
    has_worked::integer as needed,
    case
        when keyword = 'required' then format('{} was called without {}, which its schema requires.', name, parameter)
        when keyword = 'additionalProperties' then format('{} was given {}, which its schema forbids.', name, parameter)
        else format('{} of {} broke its schema: {}.', coalesce(parameter, 'The arguments'), name, left(violation, 200))
    end as evidence,
    case
        when keyword = 'required'
            then format('Give {} a default, or say in the description of {} where to get it.', parameter, name)
        when keyword in ('enum', 'const')
            then format('List the values of {} in its description, and accept their common synonyms.', parameter)
        when keyword in ('additionalProperties', 'unevaluatedProperties')
            then
                format(
                    'Accept {}, or give the parameter that it stands for the name that the model expects.', parameter
                )
        when keyword like 'm__%'
            then format('State the unit and the limits of {} in its description, or clamp the value.', parameter)
        else format('Show an example of {} in its description, or accept this spelling.', coalesce(parameter, 'a call'))
    end as fix
from steps
where
    keyword != 'unlisted'
    and (
        keyword not in ('format', 'null') or failure in ('validation', 'other', 'missing') and outcome != 'empty'
        or keyword = 'format' and outcome = 'empty'
    )
