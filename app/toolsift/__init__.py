"""Find which of your agent's tools to delete, merge or fix, from its traces."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from toolsift_ingest.errors import ToolsiftError

if TYPE_CHECKING:
    from toolsift.api.store import Store

__all__ = ["ToolsiftError", "open"]


def open(path: str | PathLike[str] | None = None, *, config: str | PathLike[str] | None = None) -> Store:
    """Open a store, creating it if absent. The default is `TOOLSIFT_DB`, or else `toolsift.duckdb`."""
    from toolsift.api.store import Store  # Imported late, so that `toolsift --help` does not load DuckDB.

    return Store(path, config=config)
