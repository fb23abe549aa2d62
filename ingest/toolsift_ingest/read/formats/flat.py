"""A team's own log of calls, one a line."""

from typing import Any

from msgspec import structs

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.fields import find_fields
from toolsift_ingest.read.formats.labels import content_key, labelled, read_keyword, read_name, usage_beside
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.messages import read_arguments, read_result
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.records import Item, Observation, Usage

_SIGNS_OF_A_CALL = frozenset(
    {"arguments", "result", "error", "is_error", "status", "success", "time", "duration_ms", "duration_s"}
)
_TRUE = frozenset({"true", "yes", "y", "1"})
_FALSE = frozenset({"false", "no", "n", "0"})
_NOTHING = frozenset({"", "none", "null", "n/a", "-"})
_SUCCESS = frozenset({"ok", "success", "successful", "succeeded", "completed", "complete", "done", "empty", "passed"})
_FAILURE = frozenset(
    {"error", "err", "errored", "fail", "failed", "failure", "exception", "timeout", "timed_out", "denied", "rejected"}
)


class FlatCalls(Reader):
    """Lines with a call id. A repeated line is the same call."""

    name = "flat"
    is_told_by_keys = True

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._fields: dict[str, Any] = {}  # Of the document last recognised.

    def recognises(self, document: Document) -> bool:
        return self._is_call(document) and read_name(self._fields.get("call_id")) is not None

    def _is_call(self, document: Document) -> bool:
        fields = self._fields = find_fields(document, self.options.fields)
        if "tool" not in fields:
            return False
        if isinstance(fields.get("arguments"), dict | str) or "tool" in self.options.fields:
            return True
        # Many things have a "name" or a "function", and a table of labels or findings has a "tool" without being calls.
        shows_a_call = not _SIGNS_OF_A_CALL.isdisjoint(fields) or len(fields) == len(document)
        return shows_a_call and any("tool" in key.lower() for key in document)

    def read(self, document: Document) -> Records:
        fields = self._fields
        tool, call_id = read_name(fields["tool"]), read_name(fields.get("call_id"))
        if tool is None:
            raise BadRecord("the tool's name is empty or is not text")
        call = labelled("call", self.name, "", fields, self.options.timezone, self.dates)
        call.key = self._key(document)  # Only now, since a line that waits for its date's order is read twice.
        call.conversation_id = call.conversation_id or read_name(fields.get("run"))
        call.server = read_name(fields.get("server"))
        call.items = [Item("call", read_arguments(fields.get("arguments")), call_id, tool)]
        error, has_failed = _read_outcome(fields)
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
        return self._is_call(document) and read_name(self._fields.get("call_id")) is None

    def _key(self, document: Document) -> str:
        key = content_key(document)
        short_key = int(key[:15], 16)  # One is held for every line.
        occurrence = self._occurrences[short_key] = self._occurrences.get(short_key, 0) + 1
        return f"{key} {occurrence}"


def _request_behind(call: Observation, usage: Usage, request_id: str | None) -> Observation:
    """Calls that one request asked for each repeat its counts, and a later request's input has grown."""
    response_id = content_key([call.conversation_id, call.agent, call.thread, call.model, usage, request_id])
    key = f"{call.key} request"
    return structs.replace(call, kind="request", key=key, items=(), ended_ns=None, usage=usage, response_id=response_id)


def _read_outcome(fields: dict[str, Any]) -> tuple[Any, bool | None]:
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
