"""Sources: what they recorded, what could not be read, and the tool lists of live servers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Unpack

from toolsift.api.base import StoreBase
from toolsift_queries.doctor.report import diagnose
from toolsift_queries.window import Filters

if TYPE_CHECKING:
    import polars as pl


class LiveCatalog(NamedTuple):
    server: str
    tools: int
    changes: pl.DataFrame  # tool, change (`added`, `removed`, `reworded`), parts (those that were reworded)
    text: str  # The masked tool list, as a JSON file that `ingest` reads.


class DoctorApi(StoreBase):
    def doctor(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per source (a tracing library or log format) and fact that analyses need.

        Columns: source, fact, status (`ok`, `partial`, `missing`), recorded, total, unit (what those two count),
        recorded_share, rules_out and fix. The last two are NULL where the status is `ok`.
        """
        with self._reading(**filters) as connection:
            return diagnose(connection)

    def rejects(self) -> pl.DataFrame:
        """One row per record that could not be read. Columns: path, line (NULL where it has none), cause."""
        return self._frame("doctor/rejects", {})

    def sources(self) -> pl.DataFrame:
        """One row per file or stream that was read, those with a problem first.

        Columns: path, format, size_bytes, rejected (records), refusal (why nothing was readable), loaded_at.
        """
        return self._frame("doctor/sources", {})

    def fetch_catalog(
        self,
        target: str | Sequence[str],
        *,
        server: str | None = None,
        agent: str | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 60,
    ) -> LiveCatalog:
        """Store the tool list of a live MCP server, dated now, and say how it differs from the last one.

        `target` is a URL, or a command that serves MCP on stdio. `server` replaces the name that it gives itself.
        """
        import polars as pl

        from toolsift_ingest.live import catalog as live_catalog

        listing = live_catalog.list_tools(target, headers or {}, timeout)
        listing = listing._replace(server=server or listing.server)
        changes = live_catalog.store_listing(self.file, self.settings.masking, listing, agent)
        frame = pl.DataFrame(changes, {"tool": str, "change": str, "parts": pl.List(str)}, orient="row")
        text = live_catalog.as_file(listing, self.settings.masking)
        return LiveCatalog(listing.server, len(listing.tools), frame, text)
