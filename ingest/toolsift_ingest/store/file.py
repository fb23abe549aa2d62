"""A store's file: creating it, and reading or writing it in turn with other processes."""

import logging
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from toolsift_ingest.store import derived
from toolsift_ingest.store.analyser import Analyser
from toolsift_ingest.store.connections import beside, connect, connect_to_read, connect_when_free, explained, turn
from toolsift_ingest.store.memory import bound_memory
from toolsift_ingest.store.meta import (
    FORMAT,
    Header,
    checked_meta,
    copy_header,
    header_in,
    read_header,
    read_meta,
    settings_in,
    write_meta,
)
from toolsift_ingest.store.tables import script


class NewSettings(NamedTuple):
    text: str  # For `Header.settings`.
    announcement: str | None


class _Transaction(threading.local):
    connection: DuckDBPyConnection | None = None


class StoreFile:
    def __init__(
        self, path: Path, analyser: Analyser, header: Header | None = None, settings: NewSettings | None = None
    ) -> None:
        """Creates the store if it is absent. `settings` take the place of those in `header` when it is next loaded."""
        self.path = path.resolve()
        self.title = self.path.name  # What messages call it.
        self.analyser = analyser
        self._settings = settings
        self._transaction = _Transaction()
        self.header = header or read_header(self.path) or self._create()

    @property
    def key(self) -> bytes:
        """Keys the fingerprints of texts. No export holds it."""
        return bytes.fromhex(self.header.key)

    def beside(self, ending: str) -> Path:
        return beside(self.path, ending)

    def version(self) -> tuple[int, ...]:
        found = []
        for path in (self.path, self.beside("wal")):
            with suppress(FileNotFoundError):
                status = path.stat()
                found += [status.st_mtime_ns, status.st_size]
        return tuple(found)

    def state(self, name: str) -> str | None:
        """What `set_state` last kept under this name, such as how far a source has been pulled."""
        with self.reading() as connection:
            return read_meta(connection).get(f"state {name}")

    def set_state(self, name: str, value: str) -> None:
        with self.writing() as connection:
            write_meta(connection, f"state {name}", value)

    def remember_settings(self) -> None:
        """Does nothing if they are unchanged, or if another process has changed them since this one read them."""
        if self._settings is None or self._settings.text == self.header.settings:
            return
        with self.writing() as connection:
            if read_meta(connection).get("settings") == self.header.settings:
                write_meta(connection, "settings", self._settings.text)
                if derived.read_status(connection, self.analyser).is_usable:
                    self.analyser.finish(connection)
                if self._settings.announcement:
                    logging.getLogger("toolsift").warning(self._settings.announcement)
        self.header = Header(self.header.key, self._settings.text)

    @contextmanager
    def reading(self) -> Iterator[DuckDBPyConnection]:
        """A read-only connection to the store as it stands. Inside `writing`, that connection."""
        if self._transaction.connection:
            yield self._transaction.connection
            return
        with explained(self.path), connect_to_read(self.path) as connection:
            with suppress(OSError):  # No writer is at work, so any draft is a killed one's.
                self._remove_draft()
            yield connection

    @contextmanager
    def writing(self) -> Iterator[DuckDBPyConnection]:
        """One transaction. Inside another, part of that one."""
        if self._transaction.connection:
            yield self._transaction.connection
            return
        with self.exclusive() as connection:
            connection.begin()
            self._transaction.connection = connection
            try:
                yield connection
            finally:
                self._transaction.connection = None
            header = header_in(read_meta(connection))
            connection.commit()
            copy_header(self.path, header)

    @contextmanager
    def exclusive(self) -> Iterator[DuckDBPyConnection]:
        """A connection that may write, to a store whose durable tables are in the current format."""
        with explained(self.path), turn(self.path), connect_when_free(self.path, read_only=False) as connection:
            self._remove_draft()
            meta = checked_meta(connection, self.path)
            bound_memory(connection, int(meta.get("longest_text", 0)))
            for number in range(int(meta["format"]) + 1, FORMAT + 1):
                connection.begin()
                connection.execute(script(f"to_format_{number}"))
                write_meta(connection, "format", str(number))
                write_meta(connection, "settings", settings_in(connection, meta))
                connection.commit()
            yield connection

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Where to build a store that then takes this one's place, so that the store is always whole or absent.

        The caller has the turn to write.
        """
        self._remove_draft()
        self.beside("new").mkdir(mode=0o700)  # DuckDB creates a file with the process's default permissions.
        try:
            yield (draft := self.beside("new") / "toolsift_draft.duckdb")
            draft.chmod(0o600)
            self.beside("wal").unlink(missing_ok=True)
            draft.replace(self.path)
        finally:
            self._remove_draft()

    def _remove_draft(self) -> None:
        for path in (self.beside("new"), self.beside("new.wal")):
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)

    def _create(self) -> Header:
        with explained(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with turn(self.path):
                if not (self.path.exists() and self.path.stat().st_size):
                    header = Header(secrets.token_hex(32), self._settings.text if self._settings else None)
                    with self.draft() as draft, connect(draft) as connection:
                        connection.begin()
                        connection.execute(script("durable"))
                        for name, value in (
                            ("format", str(FORMAT)),
                            ("key", header.key),
                            ("settings", header.settings),
                        ):
                            write_meta(connection, name, value)
                        derived.create_anew(connection, self.analyser)
                        connection.commit()
                    copy_header(self.path, header)
                    return header
        return read_header(self.path) or self._create()
