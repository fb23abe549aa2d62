-- One row per column of `findings` and of each view: the tables that users may rely on.
with public_views as (
    select view_name
    from duckdb_views()
    where not internal and not temporary
)

select
    table_name,
    column_name,
    data_type
from duckdb_columns()
where
    database_name = current_database()
    and (table_name = 'findings' or table_name in (select public_views.view_name from public_views))
order by table_name, column_index
