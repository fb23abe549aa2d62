-- A cycle of two to four calls that comes round again with the same answers. Writes that undo each other are a cycle
-- whatever they answer.
with echoes as (
    select
        repeats.*,
        steps.name,
        steps.is_write,
        steps.has_worked,
        step - row_number() over (partition by turn, distance order by step) as run
    from repeats
    inner join steps using (step, turn)
    where
        distance between 2 and 4 and answer != 'not recorded'
        and (answer = last_answer or (is_write and has_worked and kind = 'update'))
        and not is_poll and kind not in ('wait', 'step') and failure is distinct from 'transient'
        and not coalesce(seconds_since >= 2 * threshold('poll_seconds'), false)
),

cycles as (
    select
        min(step) - distance as step,
        range(min(step) - distance, max(step) + 1) as episode,
        distance as needed,
        list(name order by step)[:distance] as names,
        bool_or(is_write and has_worked) as has_writes,
        bool_or(next_answer != answer and not is_write) as has_paid_off
    from echoes
    group by turn, distance, run
    -- Two reads that are each made twice are not yet a habit.
    having count(*) >= distance * (threshold('cycles') - 1) + (distance = 2 and not bool_or(is_write))::int
)

select
    step,
    episode,
    needed,
    'confirmed' as confidence,
    false as is_recovered,
    format(
        'The agent went round the same {} calls ({}) for {} calls in all, and learnt nothing new.',
        needed, array_to_string(names, ', '), len(episode)
    ) as evidence,
    format(
        if(
            has_writes,
            'Have {} return the resulting state, and stop a cycle in the agent''s loop.',
            'Give in one answer what the agent seeks from {}, or say that it does not exist.'
        ),
        array_to_string(list_sort(list_distinct(names)), ' and ')
    ) as fix
from cycles
where not coalesce(has_paid_off, false)
