"""A team's own log of calls, one a line."""

import re
from typing import Any

from msgspec import structs

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.fields import find_fields
from toolsift_ingest.read.formats.labels import (
    content_key,
    kinds_of,
    labelled,
    read_keyword,
    read_name,
    read_outcome,
    usage_beside,
)
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.messages import read_arguments, read_result
from toolsift_ingest.read.messages.scores import add_outcome
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.records import Item, Observation, Usage
from toolsift_ingest.words import name_words

_SIGNS_OF_A_CALL = frozenset({"arguments", "result", "time", "duration_ms", "duration_s"})
_OUTCOME_FIELDS = frozenset({"error", "is_error", "status", "success"})
_TRUE = frozenset({"true", "yes", "y", "1"})
_FALSE = frozenset({"false", "no", "n", "0"})
_NOTHING = frozenset({"", "none", "null", "n/a", "-"})
_SUCCESS = frozenset({"ok", "success", "successful", "succeeded", "completed", "complete", "done", "empty", "passed"})
_FAILURE = frozenset(
    {"error", "err", "errored", "fail", "failed", "failure", "exception", "timeout", "timed_out", "denied", "rejected"}
)
_NAMES_A_TOOL = re.compile(r"tool|function|call.?name", re.IGNORECASE)
# A step in a tree, or a request to a model, has a name, an input and an output too.
_SIGNS_OF_A_STEP = re.compile(r"parent.*|child.*|span_?id|messages|choices|generations", re.IGNORECASE)
_CALL_WORDS = frozenset({"tool", "function", "call", "action", "mcp"})
_MODEL_WORDS = frozenset({"llm", "model", "chat", "generation", "agent", "chain"})
_START_WORDS = frozenset({"start", "started", "begin", "pre", "before", "request", "requested"})
_END_WORDS = frozenset(
    {
        "end",
        "ended",
        "complete",
        "completed",
        "finish",
        "finished",
        "post",
        "after",
        "result",
        "response",
        "failed",
        "error",
    }
)
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")
_MAX_OPEN_CALLS = 1000


class FlatCalls(Reader):
    """Lines with a call id. A repeated line is the same call."""

    name = "flat"
    is_told_by_keys = True
    is_guess = True

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._fields: dict[str, Any] = {}  # Of the document last recognised.

    def recognises(self, document: Document) -> bool:
        return self._is_call(document) and read_name(self._fields.get("call_id")) is not None and not _half(document)

    def _is_call(self, document: Document) -> bool:
        fields = self._fields = find_fields(document, self.options.fields)
        if "tool" not in fields:
            return False
        if "tool" in self.options.fields:
            return True
        if isinstance(fields.get("arguments"), dict | str):
            return _is_surely_a_tool(document, fields)
        # Many things have a "name" or a "function", and a table of labels or findings has a "tool" without being calls.
        is_mostly_known = (
            len(fields) * 2 > len(document) if _OUTCOME_FIELDS & fields.keys() else len(fields) == len(document)
        )
        shows_a_call = is_mostly_known or not _SIGNS_OF_A_CALL.isdisjoint(fields)
        return shows_a_call and any("tool" in key.lower() for key in document)

    def read(self, document: Document) -> Records:
        return self._observe(document, self._fields)

    def _observe(self, document: Document, fields: dict[str, Any], key: str | None = None) -> list[Observation]:
        tool, call_id = read_name(fields["tool"]), read_name(fields.get("call_id"))
        if tool is None:
            raise BadRecord("the tool's name is empty or is not text")
        call = labelled("call", self.name, "", fields, self.options.timezone, self.dates)
        call.key = key or self._key(document)  # Only now, since a line that waits for its date's order is read twice.
        call.conversation_id = call.conversation_id or read_name(fields.get("run"))
        if call.conversation_id and _ROUNDED_ID.fullmatch(call.conversation_id):
            raise BadRecord(
                "a spreadsheet has rounded a conversation's id; format its column as text and paste it again"
            )
        # Here `success` is the call's, and a `score` may be that of what it found.
        if "passed" in fields or "reward" in fields:
            name, values = read_outcome({key: fields[key] for key in ("passed", "reward") if key in fields})
            add_outcome(call, name, *values)
        call.server = read_name(fields.get("server"))
        call.items = [Item("call", read_arguments(fields.get("arguments")), call_id, tool)]
        error, has_failed = _read_failure(fields)
        result = fields.get("result")
        if error is not None and result in (None, ""):
            result = error
        if result is not None or has_failed is not None:
            call.items = [*call.items, read_result(result, call_id=call_id, is_error=bool(has_failed))]
        # With no model named, the counts may be those of the arguments and the result.
        if call.model and (usage := usage_beside(document)):
            call.conversation_id = call.conversation_id or content_key(call.key)[:16]
            return [_request_behind(call, usage, read_name(document.get("request_id"))), call]
        return [call]

    def _key(self, document: Document) -> str:
        return content_key(document)


class UnnumberedFlatCalls(FlatCalls):
    """Lines with no call id. Identical ones are separate calls, as thrash looks, so the nth of them has its own key."""

    is_stateless = False

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._occurrences: dict[int, int] = {}

    def recognises(self, document: Document) -> bool:
        return self._is_call(document) and read_name(self._fields.get("call_id")) is None and not _half(document)

    def _key(self, document: Document) -> str:
        key = content_key(document)
        short_key = int(key[:15], 16)  # One is held for every line.
        occurrence = self._occurrences[short_key] = self._occurrences.get(short_key, 0) + 1
        return f"{key} {occurrence}"


class FlatHalves(UnnumberedFlatCalls):
    """A line when a call starts and another when it ends. They get one key, under which the fuller record counts."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._open: list[tuple[dict[str, Any], str | None]] = []

    def recognises(self, document: Document) -> bool:
        if not (half := _half(document)):
            return False
        return self._is_call(document) or (half == "end" and self._start_of(self._fields) is not None)

    def read(self, document: Document) -> Records:
        fields = self._fields
        is_start = _half(document) == "start"
        if is_start or (index := self._start_of(fields)) is None:
            records = self._observe(document, fields, content_key(document) if fields.get("call_id") else None)
            if is_start:
                self._open = [*self._open[1 - _MAX_OPEN_CALLS :], (fields, records[-1].key)]
            return records
        start, key = self._open.pop(index)
        times = {"end_time": fields.get("time")} if "time" in start else {}
        return self._observe(document, times | start | fields | {"time": start.get("time") or fields.get("time")}, key)

    def _start_of(self, end: dict[str, Any]) -> int | None:
        if "tool" not in end and "call_id" not in end:
            return None
        names = ("conversation", "call_id", "tool", "arguments")
        alike = (
            index
            for index, (start, _) in enumerate(self._open)
            if all(start[name] == end[name] for name in names if name in start and name in end)
        )
        return next(alike, None)


def _half(document: Document) -> str | None:
    words = {word for kind in kinds_of(document) for word in name_words(kind)}
    if not words.isdisjoint(_END_WORDS):
        return "end"
    return None if words.isdisjoint(_START_WORDS) else "start"


def _is_surely_a_tool(document: Document, fields: dict[str, Any]) -> bool:
    """Where the tool is only a `name`, the line must not be a step of another kind."""
    if any(_NAMES_A_TOOL.search(key) for key in document) or not any(key.strip().lower() == "name" for key in document):
        return True
    if any(_SIGNS_OF_A_STEP.fullmatch(key) for key in document):
        return False
    if isinstance(fields["arguments"], dict) and "messages" in fields["arguments"]:
        return False
    kinds = [set(name_words(kind)) for kind in kinds_of(document)]
    return not kinds or any(words & _CALL_WORDS and not words & _MODEL_WORDS for words in kinds)


def _request_behind(call: Observation, usage: Usage, request_id: str | None) -> Observation:
    """Calls that one request asked for each repeat its counts, and a later request's input has grown."""
    response_id = content_key([call.conversation_id, call.agent, call.thread, call.model, usage, request_id])
    key = f"{call.key} request"
    return structs.replace(call, kind="request", key=key, items=(), ended_ns=None, usage=usage, response_id=response_id)


def _read_failure(fields: dict[str, Any]) -> tuple[Any, bool | None]:
    """The error's own words, and whether the call failed. None where the line does not say."""
    error = fields.get("error")
    if error and (word := read_keyword(error)) not in _FALSE | _NOTHING:
        return None if word in _TRUE else error, True
    is_error, success, status = map(read_keyword, map(fields.get, ("is_error", "success", "status")))
    is_http_status = len(status) == 3 and status.isdecimal()
    if is_error in _TRUE or success in _FALSE or status in _FAILURE or (is_http_status and status >= "400"):
        return None, True
    if is_error in _FALSE or success in _TRUE or status in _SUCCESS or is_http_status or error is False:
        return None, False
    return None, None
