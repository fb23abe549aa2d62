"""LangSmith: a project's runs and feedback."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import langsmith
from langsmith.utils import LangSmithAuthError, LangSmithNotFoundError, LangSmithRetry, get_tracer_project

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.live.pull.platform import RETRIES, TIMEOUT_SECONDS, Platform, Row

_FIELDS: list[Any] = [
    *("ID", "TRACE_ID", "PARENT_RUN_IDS", "NAME", "RUN_TYPE", "STATUS", "START_TIME", "END_TIME", "ERROR"),
    *("INPUTS", "OUTPUTS", "EXTRA", "METADATA"),
    *("PROMPT_TOKENS", "COMPLETION_TOKENS", "TOTAL_TOKENS", "PROMPT_TOKEN_DETAILS"),
]
_RUNS_A_PAGE = 200  # At most 1,000.


class LangSmith(Platform):
    name = "langsmith"
    title = "LangSmith"
    keys = "LANGSMITH_API_KEY"

    def __init__(self, project: str | None) -> None:
        super().__init__(project or get_tracer_project())
        retries = LangSmithRetry(
            RETRIES, status_forcelist=[429, 500, 502, 503, 504], backoff_factor=0.5, raise_on_status=False
        )
        self._client = langsmith.Client(
            auto_batch_tracing=False, retry_config=retries, timeout_ms=TIMEOUT_SECONDS * 1000
        )
        self.url = self._client.api_url

    def connect(self) -> None:
        client = self._client
        if not client.api_key:
            raise ToolsiftError(f"Set {self.keys}.")
        try:
            self._project_id = str(client.read_project(project_name=self.project).id)
        except LangSmithNotFoundError:
            raise ToolsiftError(f"LangSmith has no project {self.project!r}. Name one with --project.") from None
        except LangSmithAuthError:
            raise ToolsiftError(f"LangSmith refused the key. Check {self.keys}.") from None
        # `Client.runs` is asynchronous, which would fail inside a notebook's event loop.
        self._api = langsmith.Langsmith(
            api_key=client.api_key,
            tenant_id=client.workspace_id,
            base_url=self.url.rstrip("/").removesuffix("/api/v1").removesuffix("/api"),
            timeout=TIMEOUT_SECONDS,
            max_retries=RETRIES,
        )

    def rows(self, start: datetime, end: datetime) -> Iterator[Row]:
        page = self._api.runs.query(
            project_ids=[self._project_id],
            min_start_time=start,
            max_start_time=end,
            selects=_FIELDS,
            page_size=_RUNS_A_PAGE,
        )
        for run in page:
            yield run.to_dict(mode="json", warnings=False) | {"session_name": self.project}
        given = self._client.list_feedback(
            session=[self._project_id], min_created_at=start.isoformat(), max_created_at=end.isoformat()
        )
        for feedback in given:
            yield feedback.model_dump(mode="json")
