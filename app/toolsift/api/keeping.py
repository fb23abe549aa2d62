"""Putting data into a store."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from datetime import date
from typing import TYPE_CHECKING

from toolsift.api.base import StoreBase
from toolsift_ingest.errors import BadRecord, ToolsiftError
from toolsift_ingest.times import parse_time
from toolsift_queries.window import zone_named

if TYPE_CHECKING:
    from toolsift_ingest.load import LoadReport

PathName = str | os.PathLike[str]


class KeepingApi(StoreBase):
    def ingest(
        self,
        paths: PathName | Iterable[PathName],
        *,
        agent: str | None = None,
        server: str | None = None,
        at: str | date | None = None,
        timezone: str | None = None,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> LoadReport:
        """Load trace files, folders and tool catalogs; `-` is stdin. Loading twice changes nothing.

        `agent`, `server` and `at` stand in where a record or catalog names none, and `timezone` is that of times
        without an offset. Raises ToolsiftError, after loading the rest, if a named file has no readable record.
        """
        from toolsift_ingest.load import Load
        from toolsift_ingest.options import ReadOptions

        zone = zone_named(timezone or self.settings.timezone).key
        try:
            at_ns = None if at is None else parse_time(str(at), zone)
        except BadRecord as error:
            raise ToolsiftError(f"--at {at}: {error}. Use a date such as 2026-08-14.") from error
        options = ReadOptions(agent=agent, server=server, at_ns=at_ns, timezone=zone, fields=self.settings.fields)
        paths = [paths] if isinstance(paths, str | os.PathLike) else paths
        return Load(self.file, self.settings.masking, options).run(paths, on_progress)
