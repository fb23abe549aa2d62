"""The calls and conversations behind every number. Times are in the time zone asked for."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, cast

from toolsift.api.base import StoreBase, in_snapshot
from toolsift_ingest.errors import ToolsiftError
from toolsift_queries import runner
from toolsift_queries.patterns.settings import PATTERNS
from toolsift_queries.window import Filters

if TYPE_CHECKING:
    import polars as pl

OUTCOMES = ("ok", "empty", "error", "unknown")
SORT_COLUMNS = {"newest": "started_at", "slowest": "duration_ms", "largest": "result_tokens"}
PREVIEW_CHARACTERS = 2_000
ARGUMENT_SAMPLE = 2_000
SQL_ROWS = 10_000
SQL_SECONDS = 10.0


class CallMatch(TypedDict, total=False):
    tool: str | None  # A `tool_id`. A dispatched call matches its target too.
    outcome: str | None
    action: str | None
    pattern: str | None  # Calls with a finding of this pattern, or of `any`.
    problem: str | None  # Calls with a finding of this `problem_id`, or of several joined by commas.
    intended: str | None  # Calls that should have been to this `tool_id`.
    text: str | None  # Part of a tool's name, arguments or result in any letter case, or a whole id.


class CallFilters(Filters, CallMatch, total=False):
    """For one day, pass its date as both `since` and `until`."""


class BrowseApi(StoreBase):
    def calls(
        self,
        *,
        order: Literal["newest", "slowest", "largest"] = "newest",
        limit: int = 100,
        offset: int = 0,
        **filters: Unpack[CallFilters],
    ) -> pl.DataFrame:
        """One page of calls. `timeline` has their whole texts; here they are cut to 2,000 characters.

        Columns: conversation_id, call_index, started_at, tool, tool_id, action, outcome, patterns (a list),
        arguments, result, duration_ms, result_tokens, agent, model.
        """
        if order not in SORT_COLUMNS:
            raise ToolsiftError(f"No order is called {order!r}. Choose from {', '.join(SORT_COLUMNS)}.")
        return self._matching("calls", filters, sort_column=f"^{SORT_COLUMNS[order]}$", limit=limit, offset=offset)

    def count_calls(self, **filters: Unpack[CallFilters]) -> int:
        """How many calls `calls` would page through."""
        return int(self._matching("count_calls", filters).item())

    def newest_from(self, calls: int, **filters: Unpack[CallFilters]) -> datetime | None:
        """The UTC time from which this many of the newest calls run, for use as `since`. None if there are fewer.

        A search for text takes time in proportion to its window, and this bounds one.
        """
        moment: datetime | None = self._matching("newest_from", filters, limit=calls).item()
        return moment and moment.replace(tzinfo=UTC)

    def conversations(
        self, text: str | None = None, *, limit: int = 100, offset: int = 0, **filters: Unpack[Filters]
    ) -> pl.DataFrame:
        """One page of conversations, newest first: all, or those with `text` in a message, a call or an id.

        Columns: conversation_id, started_at, first_message, agent, model, calls, requests, patterns (a list), and
        matches, the number of conversations on all pages.
        """
        return self._matching(
            "conversations", cast("CallFilters", {**filters, "text": text}), limit=limit, offset=offset
        )

    def timeline(self, conversation_id: str, *, timezone: str | None = None) -> pl.DataFrame:
        """One row per message, request and call of a conversation, in order. No rows for an unknown id.

        Every row: step_index, thread_index, kind (`system`, `user`, `assistant`, `request` or `call`), started_at.
        Messages: text.
        Requests and calls: duration_ms, agent, model, request_index.
        Requests: input_tokens, estimated_input_tokens, output_tokens, cost_usd.
        Calls: call_index, tool, tool_id, action, arguments, result, outcome, and findings, a list of
        {pattern, rule, confidence, evidence, fix}.
        """
        filters: Filters = {"timezone": timezone} if timezone else {}
        with self._reading(**filters) as connection:
            runner.run(connection, "conversation_span", conversation_id=conversation_id)
            return runner.frame(connection, "browse/timeline")

    def choices(self) -> dict[str, list[str]]:
        """The values in the store of agent, model, server, environment, service_version and tool (a `tool_id`)."""
        values = self._frame("browse/choices", {}).group_by("name", maintain_order=True).agg("value")
        return dict(values.iter_rows())

    def is_empty(self) -> bool:
        """Whether the store has neither a conversation nor a catalog."""
        return bool(self._frame("browse/is_empty", {}).item())

    def call_trend(self, **filters: Unpack[CallFilters]) -> pl.DataFrame:
        """One row per day and outcome. Columns: day, outcome, calls. Calls without a time are left out."""
        return self._matching("call_trend", filters, by_day=True)

    def call_outcomes(self, **filters: Unpack[CallFilters]) -> pl.DataFrame:
        """One row for all matching calls, then one per action.

        Columns: action, is_total, calls, ok_calls, empty_calls, error_calls, unknown_calls, median_ms and p95_ms
        (within 2%).
        """
        return self._matching("actions", filters)

    def latency(self, **filters: Unpack[CallFilters]) -> pl.DataFrame:
        """A histogram of recorded durations whose bins double in width. Columns: from_ms, to_ms, calls."""
        return self._matching("latency", filters)

    @in_snapshot
    def common_arguments(self, **filters: Unpack[CallFilters]) -> pl.DataFrame:
        """One row per parameter of the newest 2,000 matching calls, as far as their arguments were recorded.

        Columns: parameter, calls, call_share, distinct_values, common_values (up to three of {value, calls}).
        """
        since = self.newest_from(ARGUMENT_SAMPLE, **filters)
        return self._matching(
            "common_arguments", filters, limit=ARGUMENT_SAMPLE, newest_from=since and since.replace(tzinfo=None)
        )

    def public_columns(self) -> pl.DataFrame:
        """One row per column of the documented tables. Columns: table_name, column_name, data_type."""
        return self._frame("browse/tables", {})

    def sandboxed_sql(
        self, query: str, *, rows: int = SQL_ROWS, seconds: float = SQL_SECONDS, **filters: Unpack[Filters]
    ) -> pl.DataFrame:
        """Like `sql`, for a query that is not trusted: one `select` of trace data, limited in time and memory.

        Returns its first `rows` rows.
        """
        from toolsift_queries.browse.sandbox import run_sandboxed

        with self._reading(**filters):
            return run_sandboxed(self.path, query, filters, self.settings.timezone, rows, seconds)

    def _matching(self, question: str, filters: CallFilters, **variables: Any) -> pl.DataFrame:
        scope: dict[str, Any] = dict(filters)
        match = {name: scope.pop(name, None) or None for name in CallMatch.__annotations__}
        for name, known in (("pattern", ("any", *PATTERNS)), ("outcome", OUTCOMES)):
            if match[name] not in (None, *known):
                raise ToolsiftError(f"No {name} is called {match[name]!r}. Choose from {', '.join(known)}.")
        if len(match["text"] or "") > PREVIEW_CHARACTERS:
            raise ToolsiftError(f"A search takes at most {PREVIEW_CHARACTERS:,} characters. Search for a part of it.")
        if (match["problem"] or match["intended"]) and not match["pattern"]:
            match["pattern"] = "any"
        window, spellings = cast("Filters", scope), _spellings(match["text"])
        searched = {**match, "spellings": spellings, "in_messages": question == "conversations"}
        reading = self._preparing("browse/matching_texts", window, **searched) if spellings else self._reading(**window)
        with reading as connection:
            runner.run(connection, "browse/matching_calls", **match)
            return runner.frame(connection, f"browse/{question}", characters=PREVIEW_CHARACTERS, **variables)


def _spellings(text: str | None) -> str | None:
    """A regular expression for a text in any letter case, also as JSON escapes it: results are kept as recorded."""
    if text is None:
        return None
    letters = ({letter, *(json.dumps(case)[1:-1] for case in (letter.lower(), letter.upper()))} for letter in text)
    quoted = (sorted({"".join(f"\\x{{{ord(mark):x}}}" for mark in form) for form in forms}) for forms in letters)
    return "(?i)" + "".join(f"(?:{'|'.join(forms)})" for forms in quoted)
