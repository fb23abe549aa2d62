"""The tool lists of live MCP servers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple

from toolsift.api.base import StoreBase

if TYPE_CHECKING:
    import polars as pl

    from toolsift_ingest.live.upstream import Upstream


class LiveCatalog(NamedTuple):
    server: str
    tools: int
    changes: pl.DataFrame  # tool, change (`added`, `removed`, `reworded`), parts (those that were reworded)
    text: str  # The masked tool list, as a JSON file that `ingest` reads.


class CatalogApi(StoreBase):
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
        from toolsift_ingest.live.upstream import Upstream, words_of

        return self._fetch_catalog(Upstream(words_of(target), headers or {}), server, agent, timeout)

    def fetch_configured_catalog(
        self, config: str | PathLike[str], server: str, *, agent: str | None = None, timeout: float = 60
    ) -> LiveCatalog:
        """The same for one server of an MCP client's configuration file. It starts the command that the file names."""
        from toolsift_ingest.errors import ToolsiftError
        from toolsift_ingest.live.configuration import Configuration

        configuration = Configuration(config)
        if server not in configuration.entries:
            raise ToolsiftError(configuration.faults.get(server, f"{configuration.path} has no server {server!r}."))
        offers = configuration.entries[server].offers
        return self._fetch_catalog(configuration.upstream(server), server, agent, timeout, offers)

    def _fetch_catalog(
        self,
        upstream: Upstream,
        server: str | None,
        agent: str | None,
        timeout: float,
        offers: Callable[[str], bool] = bool,
    ) -> LiveCatalog:
        import polars as pl

        from toolsift_ingest.live import catalog

        listing = catalog.list_tools(upstream, timeout)
        tools = [tool for tool in listing.tools if offers(tool["name"])]
        listing = listing._replace(server=server or listing.server, tools=tools)
        changes = catalog.store_listing(self.file, self.settings.masking, listing, agent)
        frame = pl.DataFrame(changes, {"tool": str, "change": str, "parts": pl.List(str)}, orient="row")
        return LiveCatalog(listing.server, len(tools), frame, catalog.as_file(listing, self.settings.masking))
