"""Reads the stored catalogs and menus in the form that matching needs."""

from duckdb import DuckDBPyConnection

from toolsift_ingest.match.directory import Directory, Snapshot, Version
from toolsift_ingest.store.tables import insert


def read_menus(connection: DuckDBPyConnection, condition: str = "true") -> dict[int, tuple[list[Version], bool]]:
    """The definitions of each menu, and whether it is partial."""
    wanted = f"from menus where {condition}"
    definitions = connection.execute(
        "select definition_hash, name, server, input_schema, is_deferred from definitions "
        f"where definition_hash in (select unnest(definition_hashes) {wanted})"
    ).fetchall()
    versions = {row[0]: Version(*row) for row in definitions}
    menus = connection.execute(wanted).fetchall()
    return {menu: ([versions[each] for each in members], is_partial) for menu, members, is_partial in menus}


def read_directory(connection: DuckDBPyConnection) -> Directory:
    catalogs = connection.execute(
        "select distinct server, agent, epoch_us(taken_at), menu_hash, origin from catalogs order by all"
    ).fetchall()
    menus = read_menus(connection, "menu_hash in (select menu_hash from catalogs)") if catalogs else {}
    return Directory([Snapshot(server, agent, taken, menus[menu][0]) for server, agent, taken, menu, _ in catalogs])


def list_catalog_tools(connection: DuckDBPyConnection, prefix: str) -> None:
    connection.execute(f"delete from {prefix}catalog_tools")
    insert(connection, f"{prefix}catalog_tools", read_directory(connection).catalog_rows)
