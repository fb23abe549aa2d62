"""Commits what the spool holds. A commit can be repeated, so a file is deleted only after it."""

from collections.abc import Iterator

from filelock import FileLock, Timeout

from toolsift_ingest.engine.commit import commit
from toolsift_ingest.engine.group import PARTITION_BYTES, PARTITION_STEPS
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.live.receiver.spool import Spool, SpoolFile
from toolsift_ingest.store.arrivals import Arrivals
from toolsift_ingest.store.file import StoreFile
from toolsift_ingest.store.tables import stage

RECEIVER = "receiver"  # Stands for the file in the table `rejects`.
FOREIGN = (
    "files here were received for an earlier store of this name, and only it can read them; "
    "put that store back or delete them"
)

Reject = tuple[str, str]


def drain(store: StoreFile) -> int:
    """Load what a receiver has acknowledged and not yet committed. Returns the number of new records.

    Does nothing while another process is doing so.
    """
    folder = store.beside("spool")
    if not any(folder.glob("*-*")):
        return 0
    try:
        with FileLock(folder / "lock", timeout=0, mode=0o600):
            spool = Spool(folder, store.key)
            spool.remove_abandoned()
            if spool.has_foreign_files():
                _record(store, {(str(folder), FOREIGN)})
            return sum(_load(store, files) for files in _in_commits(spool.waiting()))
    except Timeout:
        return 0
    except OSError as error:
        raise ToolsiftError(f"{folder}: cannot be read or changed ({error.strerror}). Fix its permissions.") from error


def _in_commits(files: list[SpoolFile]) -> Iterator[list[SpoolFile]]:
    first = steps = size = 0
    for last, file in enumerate(files, 1):
        steps, size = steps + file.steps, size + file.size
        if steps >= PARTITION_STEPS or size >= PARTITION_BYTES or last == len(files):
            yield files[first:last]
            first, steps, size = last, 0, 0


def _load(store: StoreFile, files: list[SpoolFile]) -> int:
    try:
        arrivals, causes = Arrivals(), set[str]()
        for spooled in map(SpoolFile.read, files):
            arrivals.add(spooled.batch)
            causes.update(spooled.rejects)
        loaded = commit(store, arrivals).loaded
    except (ToolsiftError, OSError, MemoryError):
        raise
    except Exception as error:
        # One file that can never be loaded must not hold up the rest: find it by halving.
        if half := len(files) // 2:
            return _load(store, files[:half]) + _load(store, files[half:])
        aside = files[0].path.with_suffix(".failed")
        cause = f"it is damaged or cannot be loaded ({type(error).__name__}); end its name in .batch to try it again"
        _record(store, {(str(aside), cause)})
        files[0].path.replace(aside)
        return 0
    _record(store, {(RECEIVER, cause) for cause in causes})
    for file in files:
        file.path.unlink(missing_ok=True)
    return loaded


def _record(store: StoreFile, rejects: set[Reject]) -> None:
    if rejects:
        with store.reading() as connection:
            rejects -= set(connection.execute("select path, cause from rejects where line = 0").fetchall())
    if rejects:
        with store.writing() as connection:
            stage(connection, "new_rejects", "from rejects", [(path, 0, cause) for path, cause in rejects])
            connection.execute("insert into rejects from new_rejects")
