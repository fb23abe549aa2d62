"""What every part of the API stands on: a store's path, its settings, and short-lived connections to it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import duckdb

from toolsift.settings import Settings, find_settings, read_settings
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.store.file import StoreFile
from toolsift_ingest.stored import digest
from toolsift_queries import runner
from toolsift_queries.analysis import Analysis
from toolsift_queries.patterns.stage import user_rules
from toolsift_queries.settings import AnalysisSettings
from toolsift_queries.window import Coverage, Filters, apply_scope, read_coverage

if TYPE_CHECKING:
    import polars as pl


def store_path(path: str | os.PathLike[str] | None) -> Path:
    return Path(path or os.environ.get("TOOLSIFT_DB") or "toolsift.duckdb").expanduser().absolute()


class StoreBase:
    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, config: str | os.PathLike[str] | None = None
    ) -> None:
        self.path = store_path(path)
        self.settings_path = find_settings(self.path, config)
        self.settings: Settings = read_settings(self.settings_path)
        analysis = Analysis(AnalysisSettings(self.settings.patterns, self.settings.spend, self.settings_path.parent))
        self.file = StoreFile(self.path, analysis)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """No connection is held between calls, so there is nothing to close."""

    def version(self) -> tuple[int, ...]:
        """A value that changes when the store or its settings do. Cheap enough to poll."""
        folder = self.settings_path.parent
        files = (self.settings_path, folder / self.settings.decisions)
        rules = digest(repr(user_rules(self.settings.patterns, folder)))
        return (*self.file.version(), rules, *(path.stat().st_mtime_ns if path.is_file() else 0 for path in files))

    def sql(self, query: str, parameters: list[Any] | None = None, **filters: Unpack[Filters]) -> pl.DataFrame:
        """Run a query that reads the store. The window and filters apply to the `scoped_` views."""
        with self._reading(**filters) as connection:
            try:
                return runner.to_frame(connection.sql(query, params=parameters))
            except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError) as error:
                raise ToolsiftError(f"{error}\ndocs/schema.md lists the tables.") from error

    def coverage(self, **filters: Unpack[Filters]) -> Coverage:
        """The dates that a window covers, how many of its days hold data, and what it leaves out."""
        with self._reading(**filters) as connection:
            return read_coverage(connection)

    @contextmanager
    def _reading(self, **filters: Unpack[Filters]) -> Iterator[duckdb.DuckDBPyConnection]:
        """A read-only connection that has the views of scope.sql. Never open one inside another."""
        with self.file.reading() as connection:
            apply_scope(connection, filters, self.settings.timezone)
            yield connection

    def _frame(self, name: str, filters: Filters, **variables: Any) -> pl.DataFrame:
        with self._reading(**filters) as connection:
            return runner.frame(connection, name, **variables)
