-- Says why each fruitless call was so. Only some causes can be the agent's mistake.
update steps
set
    http_status = failures.http_status,
    failure = case
        when steps.outcome = 'empty' then 'missing'
        when steps.is_command and not says(failures.complaint, 'bad_usage') then 'command'
        when says(failures.complaint, 'unknown_tool') then 'unknown_tool'
        -- Some servers word a miss so as not to reveal what exists.
        when says(failures.complaint, 'veiled_miss') then 'missing'
        when failures.http_status in ('401', '403') or says(failures.complaint, 'permission') then 'permission'
        when failures.http_status in ('408', '429') or failures.http_status like '5%' then 'transient'
        when not failures.sounds_invalid and says(failures.complaint, 'transient') then 'transient'
        when steps.statement is null and says(failures.complaint, 'crash') then 'transient'
        when failures.http_status = '409' or says(failures.complaint, 'refusal') then 'refusal'
        when failures.http_status = '404' or says(failures.complaint, 'missing') then 'missing'
        when failures.sounds_invalid then 'validation'
        else 'other'
    end
from (
    select
        step,
        concat_ws(' ', said, statuses) as complaint,
        regexp_extract(complaint, getvariable('phrases.http_status'), 1) as http_status,
        says(complaint, 'validation') as sounds_invalid
    from steps
    where is_fruitless
) as failures
where steps.step = failures.step;
