-- One row per column of each view that users may rely on.
select
    table_name,
    column_name,
    data_type
from duckdb_columns()
where
    database_name = current_database()
    and (table_name = 'findings' or table_name in (select views.view_name from duckdb_views() as views where not views.internal and not views.temporary))
order by table_name, column_index
