"""Keeps the catalogs that a store has been given."""

from duckdb import DuckDBPyConnection

from toolsift_ingest.read.pieces import STDIN
from toolsift_ingest.store.batches import CatalogRow
from toolsift_ingest.store.tables import insert


def add_catalogs(connection: DuckDBPyConnection, rows: set[CatalogRow]) -> tuple[int, bool]:
    """Returns how many are new, and whether they change which tools were on offer at any time."""
    if not rows:
        return 0, False
    stored = connection.execute("select origin, server, agent, epoch_us(taken_at), menu_hash from catalogs").fetchall()
    known = {CatalogRow(*row) for row in stored}
    current = {old for old in known if not any(_replaces(new, old) for new in rows)} | rows
    if current != known:
        connection.execute("delete from catalogs")
        insert(connection, "catalogs", list(current))
    return len({row[1:] for row in rows} - {row[1:] for row in known}), _changes(current) != _changes(known)


def _replaces(new: CatalogRow, old: CatalogRow) -> bool:
    """An undated catalog gives way to its own file: rewritten, or loaded again with what it lacked."""
    if new.origin != old.origin or old.origin == STDIN or old.taken_us is not None:
        return False
    if (new.server, new.agent, new.taken_us) == (old.server, old.agent, None):
        return True
    return new.menu_hash == old.menu_hash and old.server in (None, new.server) and old.agent in (None, new.agent)


def _changes(rows: set[CatalogRow]) -> set[tuple[object, ...]]:
    """Without the dated catalogs that only confirm the one before."""
    lists: dict[tuple[str | None, str | None, int], set[int]] = {}
    for row in rows:
        lists.setdefault((row.server, row.agent, row.taken_us or 0), set()).add(row.menu_hash)
    changes: set[tuple[object, ...]] = set()
    before: dict[tuple[object, ...], set[int]] = {}
    for (server, agent, taken_us), menus in sorted(lists.items(), key=lambda entry: entry[0][2]):
        if before.get((server, agent, bool(taken_us))) != menus:
            changes.add((server, agent, taken_us, frozenset(menus)))
        before[server, agent, bool(taken_us)] = menus
    return changes
