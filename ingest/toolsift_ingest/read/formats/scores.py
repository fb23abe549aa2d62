"""How conversations went: a platform's scores, or a team's own table of ids and outcomes."""

from typing import Any

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.fields import find_fields
from toolsift_ingest.read.formats.labels import content_key, kinds_of, read_name, read_outcome
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.formats.runs import unpack_object
from toolsift_ingest.read.messages.scores import read_score
from toolsift_ingest.read.messages.values import first, label
from toolsift_ingest.read.spans import TRACE_DIGITS, read_id
from toolsift_ingest.records import Observation
from toolsift_ingest.times import parse_time

_SOURCE = "scores"
_TIME_KEYS = ("modified_at", "updated_at", "updatedAt", "timestamp", "created_at", "createdAt")
_TRACE_KEYS = ("traceId", "trace_id", "context.trace_id", "run_id")
_OUTCOMES = frozenset({"passed", "success", "reward", "score"})


class PlatformScores(Reader):
    """Langfuse's scores, LangSmith's feedback and Phoenix's annotations: each row has a name and a value."""

    name = "scores"

    def recognises(self, document: Document) -> bool:
        if "key" in document:
            return "score" in document and not document.keys().isdisjoint(("run_id", "feedback_source"))
        if "annotator_kind" in document:
            return not document.keys().isdisjoint(("name", "annotation_name"))
        has_type = not document.keys().isdisjoint(("dataType", "data_type"))
        return has_type and "name" in document and not document.keys().isdisjoint(("value", "stringValue"))

    def read(self, document: Document) -> Records:
        return read_score_row(document)


def read_score_row(row: Document) -> list[Observation]:
    row = row | {key.removeprefix("result."): value for key, value in row.items()} | unpack_object(row.get("result"))
    subject = unpack_object(row.get("subject"))  # Langfuse's newest API.
    trace_id = first(row, *_TRACE_KEYS) or subject.get("traceId") or (subject.get("kind") == "trace" and subject["id"])
    # LangSmith's `session_id` is a project.
    session = None if "key" in row else first(row, "sessionId", "session_id")
    session = session or (subject.get("kind") == "session" and subject["id"])
    if not (trace_id or session) and "annotator_kind" in row:
        raise BadRecord("an annotation names only a span; add its trace_id, or use `toolsift pull phoenix`")
    words = first(row, "stringValue", "string_value", "label")
    # A category's number is only its place in a list.
    is_category = str(first(row, "dataType", "data_type")).upper() in ("CATEGORICAL", "TEXT", "CORRECTION")
    values = [words, row.get("score"), row.get("value")][: 1 if is_category and words else None]
    name = label(first(row, "key", "name", "annotation_name"))
    return read_score(
        _SOURCE,
        content_key([row.get("id"), trace_id, session, name, values]),
        name,
        *values,
        conversation_id=read_name(session),
        trace_id=read_id(trace_id, TRACE_DIGITS),
        time_ns=parse_time(first(row, *_TIME_KEYS)),
    )


class OutcomeTable(Reader):
    """A row names a conversation or a trace, and says how it went."""

    name = "outcomes"
    is_guess = True

    def recognises(self, document: Document) -> bool:
        fields = self._find(document)
        if not fields.keys().isdisjoint(("tool", "arguments")) or kinds_of(document):
            return False
        is_named = "conversation" in fields or "run" in fields or ("call_id" in fields and len(document) <= 3)
        is_plain = not any(isinstance(value, list) for value in document.values())
        return is_named and is_plain and not _OUTCOMES.isdisjoint(fields)

    def read(self, document: Document) -> Records:
        fields = self._find(document)
        name, values = read_outcome(fields)
        if any(isinstance(value, str) and any(map(str.isdigit, value)) for value in values):
            raise BadRecord("a score is not a plain number; write it as 0.75, with no unit")
        conversation = read_name(first(fields, "conversation", "run", "call_id"))
        is_trace = "conversation" not in fields and "run" in fields
        return read_score(
            self.name,
            content_key(document),
            name,
            *values,
            conversation_id=conversation,
            trace_id=read_id(conversation, TRACE_DIGITS) if is_trace else None,
            time_ns=parse_time(fields.get("time"), self.options.timezone, self.dates),
        ) or [BadRecord("the outcome is not a number, or a word such as true, false, pass or fail")]

    def _find(self, document: Document) -> dict[str, Any]:
        fields = find_fields(document, self.options.fields)
        if len(document) == 2 and _OUTCOMES.isdisjoint(fields) and (word := first(fields, "status", "result")):
            fields["passed"] = word
        return fields
