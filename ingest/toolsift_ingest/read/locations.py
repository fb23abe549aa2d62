"""Lists and opens files, on disk or in an object store."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.read.pieces import STDIN, InMemory
from toolsift_ingest.stored import digest

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

Location = str | os.PathLike[str] | InMemory

_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9]+)://(?P<bucket>[^/]*)/?(?P<key>.*)", re.DOTALL)
_OBJECT_STORES = ("s3", "gs", "abfs", "abfss", "hdfs")
_REQUEST_BYTES = 8 * 2**20  # Each read of an object is a request, which costs more than its bytes do.
_NOT_TRACES = frozenset({".git", ".venv", "node_modules", "__pycache__"})
# What Finder and Explorer add to folders and archives.
_CLUTTER = re.compile(r"(?:^|/)(?:__MACOSX/|\._[^/]*$|\.DS_Store$|Thumbs\.db$|desktop\.ini$)")


class Found(NamedTuple):
    path: str
    is_named: bool  # By the user, not found in a folder.
    size: int | None = None  # None for a stream, which can be read only once.
    version: int | None = None  # Changes when the file does: its time of change, or a hash of bytes in memory.
    refusal: str | None = None
    data: bytes | None = None


def is_url(path: str) -> bool:
    return _URL.fullmatch(path) is not None


def is_clutter(name: str) -> bool:
    """Of a name with `/` between its folders."""
    return _CLUTTER.search(name) is not None or not _NOT_TRACES.isdisjoint(name.split("/")[:-1])


def unreadable(error: OSError) -> str:
    return f"cannot be read ({error.strerror or error})"


def find_files(location: Location, store: Path) -> Iterator[Found]:
    """The file at a location, or those below it. The store's own files are left out."""
    if isinstance(location, InMemory):
        yield Found(location.name, True, len(location.data), digest(location.data), data=location.data)
    elif (given := os.fspath(location)) == STDIN:
        yield Found(STDIN, True)
    elif is_url(given):
        yield from _find_objects(given)
    elif (path := Path(given).expanduser().absolute()).is_dir():
        yield from _walk(path.resolve(), store)
    elif path.is_file():
        yield _describe(str(path.resolve()), is_named=True)
    elif path.exists():
        yield Found(str(path), True)
    else:
        raise ToolsiftError(f"{given}: no such file or folder. Check the path.")


def open_file(path: str) -> BinaryIO:
    if not is_url(path):
        return Path(path).open("rb")
    system, inner_path = filesystem(path)
    return io.BufferedReader(system.open_input_file(inner_path), _REQUEST_BYTES)


def filesystem(url: str) -> tuple[FileSystem, str]:
    """An object store with the credentials of the environment, and the URL's path in it."""
    bucket, key = _split_url(url)
    system, root = _connect(bucket)
    return system, f"{root}/{key}"


def _describe(path: str, *, is_named: bool) -> Found:
    try:
        path.encode()
        status = Path(path).stat()
        # SQLite keeps recent writes in a file beside the database.
        latest = journal.stat() if path.endswith(".db") and (journal := Path(f"{path}-wal")).exists() else status
    except UnicodeEncodeError:
        return Found(ascii(path), is_named, refusal="its name is not UTF-8: rename it")
    except OSError as error:
        return Found(path, is_named, refusal=unreadable(error))
    return Found(path, is_named, status.st_size, max(status.st_mtime_ns, latest.st_mtime_ns if latest.st_size else 0))


def _walk(top: Path, store: Path) -> Iterator[Found]:
    folders, visited = [str(top)], set()
    while folders:
        if (folder := os.path.realpath(folders.pop())) in visited:
            continue
        visited.add(folder)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            yield Found(folder, False, refusal=f"cannot be listed ({error.strerror})")
            continue
        below = []
        for entry in entries:
            if entry.path == str(store) or entry.path.startswith(f"{store}.") or is_clutter(entry.name):
                continue
            if entry.is_file():
                yield _describe(entry.path, is_named=False)
            elif entry.is_dir() and entry.name not in _NOT_TRACES:
                below.append(entry.path)
            else:
                yield Found(entry.path, False, refusal="not a trace folder" if entry.is_dir() else "not a regular file")
        folders += reversed(below)


def _split_url(url: str) -> tuple[str, str]:
    """The bucket's URL and the key. A key is literal, as in the stores' own commands: `%` and `?` are letters."""
    parts = _URL.fullmatch(url)
    assert parts
    if parts["scheme"] not in _OBJECT_STORES:
        known = ", ".join(f"{scheme}://" for scheme in _OBJECT_STORES)
        raise ToolsiftError(f"toolsift cannot read {parts['scheme']}:// addresses. It reads files, and {known}.")
    if re.search(r":.*@|\?", parts["bucket"]):
        raise ToolsiftError("Addresses are kept in the store, so give keys and options through the environment.")
    return f"{parts['scheme']}://{parts['bucket']}", parts["key"]


@cache
def _connect(bucket: str) -> tuple[FileSystem, str]:
    from pyarrow.fs import FileSystem

    system, root = FileSystem.from_uri(bucket)
    return system, root.rstrip("/")


def _find_objects(url: str) -> list[Found]:
    from pyarrow import ArrowException
    from pyarrow.fs import FileSelector

    bucket, key = _split_url(url)
    folder = key.partition("*")[0].rpartition("/")[0] if "*" in key else key.rstrip("/")
    try:
        system, root = _connect(bucket)
        top = f"{root}/{folder}".rstrip("/")
        named = system.get_file_info(top)
        objects = [named] if named.is_file else system.get_file_info(FileSelector(top, True, recursive=True))
    except (OSError, ValueError, ArrowException) as error:
        raise ToolsiftError(f"{url}: cannot be listed ({error}). Check the address and your credentials.") from error
    found = [
        Found(f"{bucket}/{name}", each is named, each.size, each.mtime_ns)
        for each in sorted(objects, key=lambda each: each.path)
        if each.is_file and not is_clutter(name := each.path.removeprefix(root).removeprefix("/"))
        if "*" not in key or fnmatchcase(name, key)
    ]
    if not found:
        raise ToolsiftError(f"{url}: no such object or folder. Check the address.")
    return found
