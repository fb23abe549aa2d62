"""Arize Phoenix: a project's spans, and the annotations of those spans, their traces and their sessions."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

import httpx
from phoenix.client import Client
from phoenix.client.utils.config import get_base_url, get_env_client_headers, get_env_project_name

from toolsift_ingest.live.pull.platform import RETRIES, TIMEOUT_SECONDS, Platform, Row

_SPANS_AT_ONCE = 2000  # The client gives no cursor, so a longer stretch is fetched in halves.
_SHORTEST_STRETCH = timedelta(milliseconds=1)
_IDS_A_REQUEST = 100
_LONGEST_WAIT_SECONDS = 60


class _PatientClient(httpx.Client):
    """Phoenix's client does not retry."""

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        for attempt in range(RETRIES):
            response = super().send(request, **options)
            if response.status_code not in (429, 502, 503, 504):
                return response
            asked = response.headers.get("retry-after", "")
            time.sleep(min(float(asked) if asked.isdecimal() else 0.5 * 2**attempt, _LONGEST_WAIT_SECONDS))
        return super().send(request, **options)


class Phoenix(Platform):
    name = "phoenix"
    title = "Phoenix"
    keys = "PHOENIX_API_KEY"

    def __init__(self, project: str | None) -> None:
        super().__init__(project or get_env_project_name())
        self.url = str(get_base_url())
        self._http = _PatientClient(base_url=self.url, headers=get_env_client_headers(), timeout=TIMEOUT_SECONDS)
        self._client = Client(http_client=self._http)

    def connect(self) -> None:
        self._project_id = self._client.projects.get(project_name=self.project)["id"]

    def rows(self, start: datetime, end: datetime) -> Iterator[Row]:
        limit = _SPANS_AT_ONCE if end - start > _SHORTEST_STRETCH else 2**31
        spans = self._client.spans.get_spans(
            project_identifier=self._project_id, start_time=start, end_time=end, limit=limit, timeout=TIMEOUT_SECONDS
        )
        if len(spans) == limit:
            del spans
            middle = start + (end - start) / 2
            yield from self.rows(start, middle)
            yield from self.rows(middle, end)
            return
        for span in spans:
            yield {**span, "attributes": span.get("attributes") or {}, "project_name": self.project}
        traces = {span["context"]["span_id"]: span["context"]["trace_id"] for span in spans}
        # The annotation of an inner span grades one step, not the conversation.
        roots = [span["context"]["span_id"] for span in spans if not span.get("parent_id")]
        sessions = {span.get("attributes", {}).get("session.id") for span in spans} - {None}
        for row in self._annotations("span", roots):
            yield row | {"trace_id": traces[row["span_id"]]}
        yield from self._annotations("trace", sorted(set(traces.values())))
        yield from self._annotations("session", sorted(map(str, sessions)))

    def _annotations(self, subject: str, ids: list[str]) -> Iterator[Row]:
        """The client lists only those of spans, so all three are asked for through its connection."""
        path = f"v1/projects/{quote(self._project_id)}/{subject}_annotations"
        for first in range(0, len(ids), _IDS_A_REQUEST):
            query: dict[str, Any] = {f"{subject}_ids": ids[first : first + _IDS_A_REQUEST], "limit": 1000}
            while True:
                response = self._http.get(path, params=query)
                if response.status_code == httpx.codes.NOT_FOUND:  # None of these ids has an annotation.
                    break
                page = response.raise_for_status().json()
                yield from page["data"]
                if not page.get("next_cursor"):
                    break
                query["cursor"] = page["next_cursor"]
