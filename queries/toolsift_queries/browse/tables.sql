-- One row per column of the tables in the variable `tables`.
select
    table_name,
    column_name,
    data_type
from duckdb_columns()
where database_name = current_database() and list_contains(getvariable('tables'), table_name)
order by table_name, column_index
