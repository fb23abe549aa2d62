-- One row per table that a user added to the store, with its name quoted. The parameter lists the durable tables.
with own_tables as (
    select unnest($1) as table_name
    union all
    select substring(unnest(string_split(value, ',')), len('table ') + 1) as table_name
    from meta
    where name = 'derived'
)

select '"' || replace(schema_name, '"', '""') || '"."' || replace(table_name, '"', '""') || '"' as quoted_name
from duckdb_tables()
where
    database_name = current_database()
    and (schema_name != 'main' or table_name not in (select own_tables.table_name from own_tables));
