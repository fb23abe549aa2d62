"""Langfuse: observations and scores. Its keys belong to one project."""

import os
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import Any

from langfuse.api import LangfuseAPI
from langfuse.api.core import RequestOptions

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.live.pull.platform import RETRIES, TIMEOUT_SECONDS, Platform, Row

_DEFAULT_URL = "https://cloud.langfuse.com"
_FIELDS = "core,basic,io,metadata,model,usage,trace_context"
_WHOLE_METADATA = "tools,inputs,attributes,resourceAttributes"  # The API cuts other values at 200 characters.
_OBSERVATIONS_A_PAGE = 500  # At most 1,000.
_SCORES_A_PAGE = 100  # The most.
_OPTIONS = RequestOptions(max_retries=RETRIES)


class Langfuse(Platform):
    name = "langfuse"
    title = "Langfuse"
    keys = "LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY"

    def __init__(self, project: str | None) -> None:
        super().__init__(project)
        self.url = os.environ.get("LANGFUSE_BASE_URL") or os.environ.get("LANGFUSE_HOST") or _DEFAULT_URL

    def connect(self) -> None:
        public, secret = os.environ.get("LANGFUSE_PUBLIC_KEY"), os.environ.get("LANGFUSE_SECRET_KEY")
        if not public or not secret:
            raise ToolsiftError(f"Set {self.keys} to the project's keys.")
        # The API client alone: `Langfuse()` would also start tracing this process.
        self._api = LangfuseAPI(
            base_url=self.url.rstrip("/"), username=public, password=secret, timeout=TIMEOUT_SECONDS
        )
        name = self._api.projects.get(request_options=_OPTIONS).data[0].name
        if self.project not in (None, name):
            raise ToolsiftError(f"The keys are those of the project {name!r}. Set {self.keys} to {self.project}'s.")
        self.project = name

    def rows(self, start: datetime, end: datetime) -> Iterator[Row]:
        observations = partial(
            self._api.observations.get_many,
            fields=_FIELDS,
            expand_metadata=_WHOLE_METADATA,
            limit=_OBSERVATIONS_A_PAGE,
            from_start_time=start,
            to_start_time=end,
        )
        for row in _pages(observations):
            yield row | {"projectName": self.project}
        yield from _pages(
            partial(
                self._api.scores.get_many,
                fields="subject",
                limit=_SCORES_A_PAGE,
                from_timestamp=start,
                to_timestamp=end,
            )
        )

    def advise(self, status: int) -> str:
        if status in (404, 501):
            return (
                "Check LANGFUSE_BASE_URL. A server without the v2 observations API cannot be pulled from: "
                "export to blob storage, and load that with `toolsift ingest s3://...`."
            )
        return super().advise(status)


def _pages(fetch: Callable[..., Any]) -> Iterator[Row]:
    """A page may be empty and yet not be the last."""
    cursor = None
    while True:
        page = fetch(cursor=cursor, request_options=_OPTIONS)
        yield from (row.dict() for row in page.data)
        if not (cursor := page.meta.cursor):
            return
