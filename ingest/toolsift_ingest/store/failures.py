"""Says why a store could not be used, and what to do next."""

import errno
import re
from pathlib import Path

import duckdb

from toolsift_ingest.errors import ToolsiftError


class StoreBusy(ToolsiftError):
    """Another process held the store for longer than the wait."""


KEPT = "What was loaded before is intact"
RESTORE = "toolsift has not changed it. Restore a backup, or move it aside and load the traces again"
CAUSES = (
    (r"no space left|quota exceeded|file too large", f"the disk is full. {KEPT}. Free some space and run this again"),
    (
        r"permission denied|read-only file system|operation not permitted",
        "it or its folder is read-only or another user's. Fix the permissions, or name another store with --db",
    ),
    (r"is a directory", "that is a folder. Give --db the path of a file"),
    (r"no such file|not a directory|does not exist", "it or its folder is not there. Check --db"),
    (r"newer version|version number", "a newer DuckDB wrote it. Upgrade toolsift"),
    (r"not a valid duckdb", "it is not a DuckDB file, or is damaged. Check --db; " + RESTORE),
    (
        r"corrupt|checksum|could not read enough|deserializ|serialization|replaying wal|magic bytes",
        f"it is damaged. {RESTORE}",
    ),
)


def is_held(error: duckdb.Error) -> bool:
    """Held by another process, or by this one with other settings."""
    return re.search(r"set lock|used by another|different configuration|file handle conflict", str(error)) is not None


def busy(path: Path, seconds: float, error: Exception | None) -> StoreBusy:
    named = re.search(r"held in (.+?\(PID \d+\))", str(error))
    holder = named[1] if named else "another connection of this program" if error else "another toolsift process"
    return StoreBusy(
        f"{path}: still held by {holder} after {seconds:g} s. "
        "Close it or let it finish, then run this again. TOOLSIFT_WAIT sets the wait, in seconds."
    )


def explain(path: Path, error: Exception) -> ToolsiftError | None:
    """None where the error is not about the file."""
    if isinstance(error, duckdb.OutOfMemoryException):
        return ToolsiftError(
            f"{path}: ran out of memory or of space to spill to. {KEPT}. Narrow the window or the query."
        )
    about_file = (duckdb.IOException, duckdb.SerializationException, duckdb.FatalException, duckdb.TransactionException)
    if not isinstance(error, (OSError, *about_file)) and "Corrupt" not in str(error):
        return None
    if isinstance(error, OSError) and error.errno == errno.EPIPE:
        return None
    cause = next((text for pattern, text in CAUSES if re.search(pattern, str(error), re.IGNORECASE)), None)
    return ToolsiftError(f"{path}: {cause}." if cause else f"{path}: cannot be used. {error}")
