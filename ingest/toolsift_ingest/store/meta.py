"""The facts that a store keeps about itself."""

import os
from pathlib import Path

import duckdb
import msgspec
from duckdb import DuckDBPyConnection
from msgspec import Struct

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.store import failures
from toolsift_ingest.store.connections import beside, connect, connect_to_read, explained
from toolsift_ingest.store.tables import column

FORMAT = 2


class Header(Struct, frozen=True):
    """What is needed to mask a record. A copy lies beside the store, for use while another process holds it."""

    key: str
    settings: str | None  # Those of its last load, in a form that the application chooses.


def read_meta(connection: DuckDBPyConnection) -> dict[str, str]:
    return dict(connection.execute("select name, value from meta").fetchall())


def write_meta(connection: DuckDBPyConnection, name: str, value: str | None) -> None:
    connection.execute("delete from meta where name = ?", [name])
    if value is not None:
        connection.execute("insert into meta values (?, ?)", [name, value])


def checked_meta(connection: DuckDBPyConnection, path: Path) -> dict[str, str]:
    """Refuses a file that this release cannot use."""
    try:
        meta = read_meta(connection)
        found = int(meta["format"])
    except (duckdb.CatalogException, duckdb.BinderException, KeyError, ValueError) as error:
        raise ToolsiftError(f"{path}: not a toolsift store. Name another file with --db.") from error
    if found > FORMAT:
        raise ToolsiftError(
            f"{path}: store format {found} is newer than format {FORMAT}, which this toolsift reads. "
            "Upgrade toolsift. The store has not been changed."
        )
    return meta


def settings_in(connection: DuckDBPyConnection, meta: dict[str, str]) -> str | None:
    """Format 1 did not remember its settings. One that has texts without content was loaded with content off."""
    if meta["format"] != "1":
        return meta.get("settings")
    [is_off] = column(connection, "select exists (from texts) and not exists (from texts where text is not null)")
    return '{"masking":{"store_content":false}}' if is_off else None


def header_in(meta: dict[str, str]) -> Header:
    return Header(meta["key"], meta.get("settings"))


def read_header(path: Path) -> Header | None:
    """None if there is no store yet. Waits for a held store only if the copy is missing."""
    with explained(path):
        if not path.exists() or (path.is_file() and not path.stat().st_size):
            return None
        try:
            connection = connect(path, read_only=True)
        except duckdb.Error as error:
            if not failures.is_held(error):
                raise
            if (copy := beside(path, "header")).exists():
                return msgspec.json.decode(copy.read_bytes(), type=Header)
            connection = connect_to_read(path)
        with connection:
            meta = checked_meta(connection, path)
            return Header(meta["key"], settings_in(connection, meta))


def copy_header(path: Path, header: Header) -> None:
    """The caller has the turn to write."""
    copy, draft, data = beside(path, "header"), beside(path, "header.new"), msgspec.json.encode(header)
    if not copy.exists() or copy.read_bytes() != data:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
        draft.replace(copy)
