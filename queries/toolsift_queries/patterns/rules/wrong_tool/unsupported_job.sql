-- A tool that answers that it cannot do this kind of job, where no later call shows which tool could.
select
    steps.step,
    'suspected' as confidence,
    format('{} {}.', steps.name, answer_of(steps.outcome, steps.message)) as evidence,
    format('Say in the description of {} what it cannot do, and name the right tool in this error.', steps.name) as fix
from failures
inner join steps using (step)
where failures.cause = 'tool'
