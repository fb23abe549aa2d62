-- A parameter that the schema neither lists nor forbids. A server that drops it does less than the agent believes.
select
    step,
    if(outcome = 'error' and contains(said, lower(parameter)), 'confirmed', 'suspected') as confidence,
    parameter,
    has_worked::integer as needed,
    format('{} was given {}, which its schema does not list.', name, parameter) as evidence,
    format('Add {} to {}, or set additionalProperties to false so that it is refused.', parameter, name) as fix
from steps
where keyword = 'unlisted'
