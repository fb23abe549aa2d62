-- Groups a large table by day cheaply. Every zone's midnight falls on a quarter of an hour.
create macro day_part(moment) as
case
    when coalesce(getvariable('timezone'), 'UTC') = 'UTC' then cast(cast(moment as date) as timestamp)
    else time_bucket(interval 15 minute, moment)
end;

-- `getTask`, `Get-Task` and `get_task` as `get_task`.
create macro snake_case(name) as
trim(regexp_replace(lower(regexp_replace(name, '([a-z0-9])([A-Z])', '\1_\2', 'g')), '[^\pL\pN]+', '_', 'g'), '_');

-- "1 day", "1,200 days".
create macro counted(amount, noun) as
format('{:,} {}{}', cast(amount as bigint), noun, case when cast(amount as bigint) = 1 then '' else 's' end);
