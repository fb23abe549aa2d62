-- A parameter that the schema neither lists nor forbids. Most servers drop it, and answer another question.
select
    step,
    if(cause = 'arguments' and mentions(message, parameter), 'confirmed', 'suspected') as confidence,
    parameter,
    (outcome = 'ok')::integer as needed,
    format('{} was given {}, which its schema does not list.', name, parameter) as evidence,
    format('Refuse unknown parameters with a list of the known ones, and add {} if it is wanted.', parameter) as fix
from steps
left join failures using (step)
where keyword = 'unlisted' and (outcome != 'error' or coalesce(cause, 'arguments') = 'arguments')
