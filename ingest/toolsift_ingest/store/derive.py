"""Keeps the derived tables a function of the stored observations, catalogs and settings."""

import logging
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import polars as pl
from duckdb import DuckDBPyConnection

from toolsift_ingest import stored
from toolsift_ingest.match.directory import Directory, Snapshot, Version
from toolsift_ingest.match.rows import Row, Rows
from toolsift_ingest.store.memory import bound_memory
from toolsift_ingest.store.tables import Columns, column, insert, script, stage, stage_hashes

if TYPE_CHECKING:
    from toolsift_ingest.store.file import Analyser

NOTICEABLE_RECORDS = 50_000
BUNDLES_AT_ONCE = 200
BATCH_TABLES = ("calls", "requests", "messages", "conversations")
NO_BODIES = pl.DataFrame(schema={"bundle": pl.Int64, "body": pl.Binary})
OWN_OBJECTS = """
    select 'view ' || view_name from duckdb_views() where database_name = current_database() and not internal
    union all
    select 'table ' || table_name from duckdb_tables() where database_name = current_database()
    union all
    select distinct if(function_type = 'macro', 'macro ', 'macro table ') || function_name
    from duckdb_functions() where database_name = current_database() and not internal
"""


def rebuild(connection: DuckDBPyConnection, analyser: "Analyser") -> None:
    """Derive everything again. Tables that a user added to the file are left alone."""
    if (records := column(connection, "select count(*) from observations")[0]) > NOTICEABLE_RECORDS:
        message = "Judging %s stored records again: the rules, settings, catalogs or toolsift itself have changed."
        logging.getLogger("toolsift").warning(message, f"{records:,}")
    for names in column(connection, "select value from meta where name = 'derived'"):
        connection.execute("".join("drop {} if exists {};".format(*name.rsplit(" ", 1)) for name in names.split(",")))
    before = set(column(connection, OWN_OBJECTS))
    connection.execute(script("directory"))
    analyser.create(connection)
    derived = ",".join(sorted(set(column(connection, OWN_OBJECTS)) - before))
    connection.execute("delete from meta where name in ('derived', 'analysis')")
    insert(connection, "meta", [("derived", derived), ("analysis", analyser.fingerprint())])
    directory = read_directory(connection)
    insert(connection, "catalog_tools", directory.catalog_rows)
    connection.execute("drop table if exists batch_texts")
    has_analysed = False
    for bodies in all_bodies(connection):
        derive(connection, analyser, directory, bodies)
        has_analysed = True
    if not has_analysed and directory.catalog_rows:
        derive(connection, analyser, directory, NO_BODIES)
    if has_analysed or directory.catalog_rows:
        analyser.finish(connection)


def all_bodies(connection: DuckDBPyConnection) -> Iterator[pl.DataFrame]:
    """Every stored bundle, a slice at a time, in the order of arrival so that each slice reads one stretch."""
    connection.execute(script("slices"))
    for index in column(connection, "select distinct slice from slices order by slice"):
        connection.execute(f"create or replace temp table touched_strands as from slices where slice = {index}")
        yield touched_bodies(connection)


def touched_bodies(connection: DuckDBPyConnection) -> pl.DataFrame:
    """The bundle and body of each stored observation in touched_strands."""
    # The range lets DuckDB skip decompressing every other row group.
    [(first, last)] = connection.execute(
        "select min(rowid), max(rowid) from observations where strand in (select strand from touched_strands)"
    ).fetchall()
    if first is None:
        return NO_BODIES
    return pl.DataFrame(
        connection.sql(
            "select bundle, body from observations join touched_strands using (strand) "
            f"where observations.rowid between {first} and {last}"
        )
    )


def decoded_bundles(bodies: pl.DataFrame) -> Iterator[tuple[int, list[stored.Stored]]]:
    for bundle, members in bodies.group_by("bundle", maintain_order=True).agg("body").iter_rows():
        yield bundle, stored.decode_all(members)


def derive(connection: DuckDBPyConnection, analyser: "Analyser", directory: Directory, bodies: pl.DataFrame) -> None:
    """Reconcile and analyse bundles of which nothing derived is stored."""
    connection.execute(script("batch"))
    tables = {name: Columns(connection, f"batch_{name}") for name in BATCH_TABLES}
    bundles, label_sets = decoded_bundles(bodies), dict[Row, int]()
    # A few at a time, which keeps their objects in the processor's cache.
    while some := list(islice(bundles, BUNDLES_AT_ONCE)):
        wanted = stored.menu_hashes(seen for _, members in some for seen in members) - directory.menus.keys()
        for menu_hash, (versions, is_partial) in _read_menus(connection, wanted).items():
            directory.add_menu(menu_hash, versions, is_partial)
        rows = Rows(directory, label_sets)
        for bundle, members in some:
            rows.add_bundle(bundle, members)
        for name, columns in tables.items():
            columns.extend(getattr(rows, name))
    bound_memory(connection, len(tables["calls"]) + len(tables["requests"]))
    for columns in tables.values():
        columns.insert()
    offers = [
        (menu.menu_hash, position, offer.tool.tool_id, offer.version.definition_hash)
        for menu in directory.menus.values()
        for position, offer in enumerate(menu.offers.values())
    ]
    stage(connection, "new_tools", "from tool_directory", list(directory.tools.values()))
    stage(connection, "new_menu_tools", "from menu_tools", offers)
    stage(connection, "new_label_sets", "from label_sets", [(key, *labels) for labels, key in label_sets.items()])
    connection.execute(script("complete_batch"))
    # Tables of this size are read by one thread anyway, and a second only adds the cost of dividing up the work.
    connection.execute("set threads = 1")
    analyser.analyse(connection)
    connection.execute("reset threads; drop table batch_texts")


def read_directory(connection: DuckDBPyConnection) -> Directory:
    catalogs = connection.execute(
        "select distinct server, agent, epoch_us(taken_at), menu_hash, origin from catalogs order by all"
    ).fetchall()
    menus = _read_menus(connection, {row[3] for row in catalogs})
    return Directory([Snapshot(server, agent, taken, menus[menu][0]) for server, agent, taken, menu, _ in catalogs])


def _read_menus(connection: DuckDBPyConnection, hashes: set[int]) -> dict[int, tuple[list[Version], bool]]:
    if not hashes:
        return {}
    stage_hashes(connection, "wanted_menus", hashes)
    wanted = "from menus where menu_hash in (from wanted_menus)"
    definitions = connection.execute(
        "select definition_hash, name, server, input_schema from definitions "
        f"where definition_hash in (select unnest(definition_hashes) {wanted})"
    ).fetchall()
    versions = {row[0]: Version(*row) for row in definitions}
    menus = connection.execute(wanted).fetchall()
    return {menu: ([versions[each] for each in members], is_partial) for menu, members, is_partial in menus}
