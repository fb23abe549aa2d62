"""Fetching traces from the platform that holds them."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import partial
from typing import TYPE_CHECKING

from toolsift.api.loading import LoadingApi
from toolsift_ingest.errors import ToolsiftError
from toolsift_queries.window import bound, zone_named

if TYPE_CHECKING:
    from toolsift_ingest.live.pull.pulling import PullReport

FIRST_PULL = "30d"


class PullApi(LoadingApi):
    def pull(
        self,
        platform: str,
        *,
        project: str | None = None,
        since: str | date | None = None,
        overlap: str = "24h",
        agent: str | None = None,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> PullReport:
        """Load what is new in a project of `langfuse`, `langsmith` or `phoenix`. Keys come from the environment.

        A first pull goes back 30 days, or to `since`. A later one starts `overlap` before the last one ran, to catch
        records that arrive late. Raises ToolsiftError if it cannot finish; the next pull then goes on from there.
        """
        from toolsift_ingest.live.pull.pulling import Period, open_platform, pull

        now, zone = datetime.now(UTC), zone_named(self.settings.timezone)

        def moment(value: str | date) -> datetime:
            found = bound(value, zone, lambda: now.replace(tzinfo=None)).replace(tzinfo=UTC)
            if found > now:
                raise ToolsiftError(f"{value} is in the future. Use a date that has passed, or a span such as 7d.")
            return found

        period = Period(now, now - moment(overlap), moment(FIRST_PULL), moment(since) if since else None)
        return pull(self.file, open_platform(platform, project), period, partial(self.ingest, agent=agent), on_progress)
