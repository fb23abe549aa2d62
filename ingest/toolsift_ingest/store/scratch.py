"""Passes tables between the engine's steps, as Arrow files or in memory. They hold nothing unmasked."""

from collections.abc import Iterable
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

import polars as pl

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.read.locations import filesystem, is_url

Ref = pl.DataFrame | str  # A table, or the path or URL of a file that holds it.


class Scratch(NamedTuple):
    folder: str | None = None  # A path or URL that every process can reach. None keeps tables in memory.

    def put(self, frame: pl.DataFrame) -> Ref:
        if self.folder is None:
            return frame
        name = f"{self.folder}/{token_hex(12)}.arrow"
        try:
            _write(name, frame)
        except OSError as error:
            raise ToolsiftError(
                f"{self.folder}: a file cannot be passed through it ({error.strerror or error}). What was loaded is "
                "kept. Give --scratch a folder that has room, and that every worker can write to."
            ) from error
        return name


def _write(name: str, frame: pl.DataFrame) -> None:
    if is_url(name):
        system, path = filesystem(name)
        with system.open_output_stream(path) as file:
            frame.write_ipc(file, compression="zstd")
    else:
        with Path(name).open("xb") as file:
            frame.write_ipc(file)


def fetch(refs: Iterable[Ref]) -> pl.DataFrame:
    """The rows of all of them."""
    return pl.concat(map(_fetch, refs))


def _fetch(ref: Ref) -> pl.DataFrame:
    if not isinstance(ref, str):
        return ref
    if not is_url(ref):
        return pl.read_ipc(ref)
    system, path = filesystem(ref)
    with system.open_input_stream(path) as file:
        return pl.read_ipc(file.read())


def discard(refs: Iterable[Ref]) -> None:
    for ref in refs:
        if isinstance(ref, str) and is_url(ref):
            system, path = filesystem(ref)
            system.delete_file(path)
        elif isinstance(ref, str):
            Path(ref).unlink()
