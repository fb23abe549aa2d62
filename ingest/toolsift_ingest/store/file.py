"""Opens the store, for one short read or one transaction at a time.

DuckDB lets in either one writing process or any number of reading ones. Everyone queues at a lock file; a reader
leaves it once connected and a writer once done, so a stream of readers cannot keep a writer out.
"""

import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol

import duckdb
from duckdb import DuckDBPyConnection

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.store import failures
from toolsift_ingest.store.memory import bound_memory, collector_paused
from toolsift_ingest.store.tables import script
from toolsift_ingest.stored import digest

FORMAT = 1
DEFAULT_WAIT_SECONDS = 120
POLL_SECONDS = 0.02
SAFE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "storage_compatibility_version": "v2.0.0",
}


class Analyser(Protocol):
    """Derives calls, requests and findings from the tables of batch.sql."""

    def fingerprint(self) -> str:
        """Differs whenever results could."""

    def warm_up(self) -> None:
        """Load what a first batch will need."""

    def create(self, connection: DuckDBPyConnection) -> None:
        """Create its tables and views."""

    def remove(self, connection: DuckDBPyConnection) -> None:
        """Delete what was derived from the strands in the temporary table touched_strands."""

    def analyse(self, connection: DuckDBPyConnection) -> None:
        """Add the batch."""

    def finish(self, connection: DuckDBPyConnection) -> None:
        """Run what depends on all conversations, before a commit."""


class StoreFile:
    def __init__(self, path: Path, analyser: Analyser) -> None:
        self.path = path.resolve()
        self.analyser = analyser
        with self._explained():
            if not self.path.exists() or (self.path.is_file() and not self.path.stat().st_size):
                self._create()

    @cached_property
    def key(self) -> bytes:
        """Keys the fingerprints of texts. No export holds it."""
        with self._explained(), self._connect(read_only=True) as connection:
            return bytes.fromhex(self._meta(connection)["key"])

    def beside(self, ending: str) -> Path:
        return self.path.with_name(f"{self.path.name}.{ending}")

    def state(self, name: str) -> str | None:
        """What `set_state` last kept under this name, such as how far a source has been pulled."""
        with self._explained(), self._connect(read_only=True) as connection:
            return self._meta(connection).get(f"state {name}")

    def set_state(self, name: str, value: str) -> None:
        with self.writing() as connection:
            connection.execute("delete from meta where name = ?", [f"state {name}"])
            connection.execute("insert into meta values (?, ?)", [f"state {name}", value])

    def version(self) -> tuple[int, ...]:
        found = []
        for path in (self.path, self.beside("wal")):
            with suppress(FileNotFoundError):
                status = path.stat()
                found += [status.st_mtime_ns, status.st_size]
        return tuple(found)

    @contextmanager
    def reading(self) -> Iterator[DuckDBPyConnection]:
        """A read-only connection. Stored calls are judged again first if rules or settings have changed."""
        with self._explained():
            while True:
                with self._connect(read_only=True) as connection:
                    if self._meta(connection).get("analysis") == self.analyser.fingerprint():
                        yield connection
                        return
                if not (os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)):
                    with self._private_copy().reading() as connection:
                        yield connection
                        return
                with self.writing():
                    pass

    def _private_copy(self) -> "StoreFile":
        """A read-only store, such as a backup from an earlier release, is judged again in a temporary copy."""
        copy = Path(_spill_folder()) / f"{digest(f'{self.path} {self.version()}'):x}" / self.path.name
        if not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            with self._connect(read_only=True):
                for path in filter(Path.exists, (self.path, self.beside("wal"))):
                    shutil.copyfile(path, copy.with_name(path.name))
        return StoreFile(copy, self.analyser)

    @contextmanager
    def writing(self) -> Iterator[DuckDBPyConnection]:
        """One transaction, in which the derived tables start up to date."""
        with self._exclusive(), self._open(read_only=False) as connection, self._transaction(connection):
            yield connection

    def rewrite(self, fill: Callable[[DuckDBPyConnection], None]) -> None:
        """Replace the file with one whose durable tables `fill` writes, as the attached database `toolsift_draft`."""
        with self._exclusive(), self._draft() as draft, self._open(read_only=False) as connection:
            with self._transaction(connection):
                pass
            [(name,)] = connection.execute("select replace(current_database(), '\"', '\"\"')").fetchall()
            connection.execute("checkpoint; attach '{}' as toolsift_draft".format(str(draft).replace("'", "''")))
            connection.execute(f'copy from database "{name}" to toolsift_draft (schema)')
            fill(connection)
            durable = re.findall(r"create table (\w+)", script("durable"))
            for (table,) in connection.execute(script("user_tables"), [durable]).fetchall():
                connection.execute(f'insert into toolsift_draft.{table} from "{name}".{table}')
            connection.execute("detach toolsift_draft")

    def _create(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._exclusive():
            if self.path.exists() and self.path.stat().st_size:
                return
            with self._draft() as draft, duckdb.connect(draft, config=SAFE) as connection:
                connection.execute(script("durable"))
                facts = [str(FORMAT), secrets.token_hex(32)]
                connection.execute("insert into meta values ('format', ?), ('key', ?)", facts)

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        with self._explained(), self._queue(), _private():
            yield

    @contextmanager
    def _transaction(self, connection: DuckDBPyConnection) -> Iterator[None]:
        from toolsift_ingest.store.derive import rebuild  # Readers seldom need the reconciling code.

        connection.begin()
        is_current = self._meta(connection).get("analysis") == self.analyser.fingerprint()
        bound_memory(connection)
        with collector_paused():
            if not is_current:
                rebuild(connection, self.analyser)
            yield
        connection.commit()

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        """Where to build a store that then takes this one's place, so that the store is always whole or absent."""
        draft = self.beside("new")
        leftovers = (draft, self.beside("new.wal"))
        try:
            for path in leftovers:
                path.unlink(missing_ok=True)
            yield draft
            with self._open(read_only=False, path=draft) as connection:
                with self._transaction(connection):
                    pass
                connection.execute("checkpoint")  # Closing would do this too, but not report a failure.
            self.beside("wal").unlink(missing_ok=True)
            draft.replace(self.path)
        finally:
            for path in leftovers:
                path.unlink(missing_ok=True)

    def _connect(self, *, read_only: bool) -> DuckDBPyConnection:
        with self._queue() if os.access(self.path.parent, os.W_OK) else nullcontext():
            return self._open(read_only=read_only)

    def _open(self, *, read_only: bool, path: Path | None = None) -> DuckDBPyConnection:
        config = SAFE | {"temp_directory": _spill_folder()}
        if not (path := path or self.path).exists():
            raise FileNotFoundError(f"{path}: no such file")
        deadline = time.monotonic() + _wait_seconds()
        while True:
            try:
                connection = duckdb.connect(path, read_only=read_only, config=config)
                with suppress(duckdb.InvalidInputException):  # In Jupyter without ipywidgets, where it is off already.
                    connection.execute("set enable_progress_bar = false")
                connection.execute("set timezone = 'UTC'")
                return connection
            except duckdb.Error as error:
                if not failures.is_held(error):
                    raise
                if time.monotonic() > deadline:
                    raise failures.busy(self.path, _wait_seconds(), error) from error
                time.sleep(POLL_SECONDS)

    @contextmanager
    def _queue(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            ticket: AbstractContextManager[object] = FileLock(self.beside("lock"), mode=0o600).acquire(
                timeout=_wait_seconds(), poll_interval=POLL_SECONDS
            )
        except Timeout:
            holder = None
            try:  # DuckDB's own refusal names the process.
                duckdb.connect(self.path, read_only=True, config=SAFE).close()
            except duckdb.Error as error:
                holder = error
            raise failures.busy(self.path, _wait_seconds(), holder) from None
        with ticket:
            yield

    def _meta(self, connection: DuckDBPyConnection) -> dict[str, str]:
        try:
            meta = dict(connection.execute("select name, value from meta").fetchall())
            found = int(meta["format"])
        except (duckdb.CatalogException, duckdb.BinderException, KeyError, ValueError) as error:
            raise ToolsiftError(f"{self.path}: not a toolsift store. Name another file with --db.") from error
        if found > FORMAT:
            raise ToolsiftError(
                f"{self.path}: store format {found} is newer than format {FORMAT}, which this toolsift reads. "
                "Upgrade toolsift. The store has not been changed."
            )
        return meta

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # DuckDB's answer to Ctrl-C.
                raise KeyboardInterrupt from None
            raise
        except (duckdb.Error, OSError) as error:
            if explained := failures.explain(self.path, error):
                raise explained from error
            raise


def _wait_seconds() -> float:
    try:
        return float(os.environ.get("TOOLSIFT_WAIT") or DEFAULT_WAIT_SECONDS)
    except ValueError as error:
        raise ToolsiftError("TOOLSIFT_WAIT must be a number of seconds.") from error


_spill: tempfile.TemporaryDirectory[str] | None = None


def _spill_folder() -> str:
    """Where DuckDB spills: private, and this process's own."""
    global _spill
    _spill = _spill or tempfile.TemporaryDirectory(prefix="toolsift-")
    return _spill.name


@contextmanager
def _private() -> Iterator[None]:
    """DuckDB creates the store and its log itself, with the process's default permissions."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)
