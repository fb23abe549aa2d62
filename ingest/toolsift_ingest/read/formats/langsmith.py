"""LangSmith's runs: as its API and bulk export give them, and as its SDKs send them in batches."""

import re
from collections.abc import Iterator
from typing import Any

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.dialects.dialect import offer_menu, offer_usage
from toolsift_ingest.read.formats.labels import content_key, read_keyword
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.formats.runs import observe_run, unpack, unpack_object
from toolsift_ingest.read.formats.span_errors import read_each
from toolsift_ingest.read.messages import read_usage
from toolsift_ingest.read.messages.scores import read_score
from toolsift_ingest.read.messages.values import first, label, mapping
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.read.spans import SPAN_DIGITS, TRACE_DIGITS, Event, Resource, Span, read_id
from toolsift_ingest.records import Observation, Usage
from toolsift_ingest.times import parse_time

_SOURCE = "langsmith"
_HALVES = ("post", "patch")  # An SDK posts a run when it starts, and patches it when it ends.
_RUN_KEYS = ("run_type", "trace_id", "end_time")
_MODEL_OUTPUTS = ("generations", "llm_output", "choices")
_ERROR_TYPE = re.compile(r"(\w+)\(")  # The Python SDK begins an error with the exception's `repr`.
_MAX_OPEN_RUNS = 10_000


class LangSmithRuns(Reader):
    """Whole runs: one a record, with or without `child_runs`, or a page of them."""

    name = "LangSmith"
    is_told_by_keys = True

    def recognises(self, document: Document) -> bool:
        runs = _listed_runs(document)
        return bool(runs) and _is_run(runs[0]) and "operation" not in runs[0]

    def read(self, document: Document) -> Records:
        for run in _listed_runs(document):
            yield from _read_tree(run)


class LangSmithBatches(Reader):
    """The halves of runs, each a record or listed under `post` and `patch`."""

    name = "LangSmith"
    is_stateless = False

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._open: dict[str, tuple[str, Document]] = {}
        self._traces: dict[Any, Any] = {}  # Early SDKs name only a run's parent.

    def recognises(self, document: Document) -> bool:
        if batches := [document[half] for half in _HALVES if isinstance(document.get(half), list)]:
            return all("id" in runs[0] and not runs[0].keys().isdisjoint(_RUN_KEYS) for runs in batches if runs)
        is_half = read_keyword(document.get("operation")) in _HALVES or "dotted_order" in document
        return is_half and "id" in document and not document.keys().isdisjoint(_RUN_KEYS)

    def read(self, document: Document) -> Records:
        if "id" in document:
            yield from self._take(read_keyword(document.get("operation")) or "patch", document)
        for half in _HALVES:
            for run in document.get(half) or ():
                yield from self._take(half, run)

    def _take(self, half: str, run: Document) -> Records:
        run_id = run["id"]
        if not run.get("trace_id") and not run.get("dotted_order") and half == "post":
            run["trace_id"] = self._traces[run_id] = self._traces.get(run.get("parent_run_id"), run_id)
        other_half, other = self._open.pop(run_id, (half, {}))
        earlier, later = (other, run) if half == "patch" else (run, other)
        run = earlier | {key: value for key, value in later.items() if value not in (None, {})}
        run["extra"] = mapping(earlier.get("extra")) | mapping(later.get("extra"))
        if other_half != half or (half == "post" and run.get("end_time") and (run.get("outputs") or run.get("error"))):
            yield from _read_tree(run)
            return
        self._open[run_id] = (half, run)
        if len(self._open) > _MAX_OPEN_RUNS:
            yield from self._read_alone(next(iter(self._open)))

    def finish(self) -> Records:
        for run_id in list(self._open):
            yield from self._read_alone(run_id)

    def _read_alone(self, run_id: str) -> Records:
        """A half whose other half may be in another file."""
        half, run = self._open.pop(run_id)
        return _read_tree(run) if half == "post" else read_each([run], _observe_ending)


def _listed_runs(document: Document) -> list[Any]:
    runs = None if "run_type" in document else first(document, "runs", "items")
    return runs if isinstance(runs, list) else [document]


def _is_run(run: Any) -> bool:
    if not isinstance(run, dict) or not isinstance(run.get("run_type"), str) or first(run, "id", "run_id") is None:
        return False
    return "name" in run and not run.keys().isdisjoint(("start_time", "trace_id", "parent_run_id", "child_runs"))


def _read_tree(root: Document) -> Records:
    runs = [root]
    for run in runs:
        inherited = {"trace_id": _trace_id(run), "parent_run_id": first(run, "id", "run_id")}
        runs += [child | inherited for child in unpack(run.get("child_runs")) or ()]
    yield from read_each(runs, _observe)
    yield from _read_feedback(root)


def _trace_id(run: Document) -> Any:
    """Each part of `dotted_order` is a time, a Z and an id, from the root down."""
    root_id = str(run.get("dotted_order") or "").partition(".")[0].partition("Z")[2]
    return run.get("trace_id") or root_id or _ancestors(run)[0] or first(run, "id", "run_id")


def _ancestors(run: Document) -> list[Any]:
    """From the root down. The newest API lists them all, in place of the parent."""
    return [parent] if (parent := run.get("parent_run_id")) else unpack(run.get("parent_run_ids")) or [None]


def _observe(run: Document) -> Observation:
    kind, extra = read_keyword(run["run_type"]), unpack_object(run.get("extra"))
    metadata = unpack_object(extra.get("metadata") or first(run, "metadata", "custom_metadata"))
    inputs, outputs, error = unpack(run.get("inputs")), unpack(run.get("outputs")), label(run.get("error"))
    span = Span(
        trace_id=read_id(_trace_id(run), TRACE_DIGITS),
        span_id=read_id(first(run, "id", "run_id"), SPAN_DIGITS),
        parent_id=read_id(_ancestors(run)[-1], SPAN_DIGITS),
        name=label(run.get("name")) or "",
        started_ns=parse_time(run.get("start_time")),  # LangSmith writes UTC without saying so.
        ended_ns=parse_time(run.get("end_time")),
        attributes={},
        resource=Resource(
            environment=label(metadata.get("environment")), service_version=label(metadata.get("revision_id"))
        ),
        is_error=bool(error) or read_keyword(run.get("status")) == "error",
        status_message=error,
    )
    if error and (error_type := _ERROR_TYPE.match(error)):
        span.events = [Event("exception", {"exception.type": error_type[1]})]
    if isinstance(outputs, dict) and outputs.keys() == {"outputs"}:  # The JavaScript SDK's wrapper.
        outputs = {"output": outputs["outputs"]}
    if kind == "tool":
        call_id = extra.get("tool_call_id") or metadata.get("tool_call_id")
        if isinstance(inputs, dict) and inputs.get("type") == "tool_call" and "args" in inputs:
            inputs, call_id = inputs["args"], inputs.get("id")
        span.attributes |= {"gen_ai.tool.name": span.name, "gen_ai.tool.call.id": call_id}
    elif isinstance(outputs, dict) and outputs.keys() == {"output"}:
        outputs = outputs["output"]
    seen = observe_run(_SOURCE, span, kind, inputs, outputs or None, metadata)
    seen.project = label(run.get("session_name") or first(metadata, "LANGSMITH_PROJECT", "LANGCHAIN_PROJECT"))
    if seen.kind == "request":
        parameters = mapping(extra.get("invocation_params"))
        seen.model = seen.model or label(metadata.get("ls_model_name") or first(parameters, "model", "model_name"))
        seen.provider = label(metadata.get("ls_provider"))
        offer_menu(seen, first(parameters, "tools", "functions") or mapping(extra.get("options")).get("tools"))
        offer_usage(seen, read_usage(mapping(outputs).get("usage_metadata") or metadata.get("usage_metadata")))
        offer_usage(seen, _counted_usage(run | unpack_object(run.get("token_usage"))))
    return seen


def _counted_usage(run: Document) -> Usage | None:
    """The counts that the server puts on a run."""
    details = unpack_object(run.get("prompt_token_details"))
    return read_usage(
        {key: run.get(key) for key in ("prompt_tokens", "completion_tokens", "total_tokens")}
        | {"input_token_details": details.get("raw") or details}
    )


def _observe_ending(patch: Document) -> Observation | None:
    """Made an event of its run, which joins the run's start wherever that is loaded from."""
    outputs = unpack_object(patch.get("outputs"))
    result = mapping(outputs.get("output"))
    if not patch.get("run_type"):
        if not outputs.keys().isdisjoint(_MODEL_OUTPUTS):
            patch["run_type"] = "llm"
        elif "tool_call_id" in result and result.get("name"):
            patch |= {"run_type": "tool", "name": result["name"]}
    if patch.get("run_type") not in ("llm", "tool"):
        return None
    if not patch.get("trace_id") and not patch.get("dotted_order"):
        raise BadRecord("the end of a run names no trace; put it in one file with the run's start")
    seen = _observe(patch)
    seen.key, seen.parent_id = f"{_SOURCE} end {seen.span_id}", None
    seen.started_ns = seen.started_ns or seen.ended_ns
    return seen


def _read_feedback(run: Document) -> Iterator[Observation]:
    if _ancestors(run)[-1]:
        return
    trace_id, time_ns = read_id(_trace_id(run), TRACE_DIGITS), parse_time(run.get("end_time"))
    for name, statistics in unpack_object(run.get("feedback_stats")).items():
        mean = mapping(statistics).get("avg")
        yield from read_score(
            _SOURCE, content_key([trace_id, name, mean]), name, mean, trace_id=trace_id, time_ns=time_ns
        )
