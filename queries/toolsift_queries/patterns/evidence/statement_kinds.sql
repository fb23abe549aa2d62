-- One row per SQL statement or command that a tool ran, with what it does: `get`, `rows`, `schema` or `act`.
insert into statement_kinds
with statements as (
    select distinct
        calls.operation_key,
        calls.arguments_key,
        lower(arguments.statement) as statement,
        runs_commands(operations.verb_kind, arguments.roles) as is_command,
        -- A `query` may be plain words.
        operations.verb_kind = 'run' or contains(arguments.roles, 'statement') as is_code
    from numbered_calls as calls
    inner join operations on calls.operation_key = operations.operation_key
    inner join argument_summaries as arguments on calls.arguments_key = arguments.arguments_key
    where
        arguments.statement is not null
        and (coalesce(operations.verb_kind, 'run') in ('run', 'command') or operations.verb = 'query')
)

select
    operation_key,
    arguments_key,
    case
        when is_command and not regexp_matches(statement, '[>;&]') and says(statement, 'reading_command') then 'get'
        when not is_command and says(statement, 'row_reading') and not prefix(ltrim(statement), 'with') then 'get'
        when says(statement, 'row_change') then 'rows'
        when is_command then if(says(statement, 'writing_command'), 'act', null)
        when prefix(ltrim(statement), 'with') then 'get'
        when is_code and says(statement, 'schema_change') then 'schema'
    end as statement_kind
from statements;
