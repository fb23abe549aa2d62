"""Inspect's evaluation logs: a JSON log, or the header and samples of an `.eval` file."""

from collections.abc import Iterator
from typing import Any

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.formats.labels import content_key, read_name, read_repeated_menu
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.formats.totals import PromptSizes, share_total
from toolsift_ingest.read.messages import read_arguments, read_messages, read_result, read_usage
from toolsift_ingest.read.messages.scores import read_score
from toolsift_ingest.read.messages.values import first, label, mapping
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.records import Item, Menu, Observation, ObservationKind, Seen, Usage
from toolsift_ingest.times import parse_time

_SOURCE = "inspect"
_SCORER = "scorer"  # The agent of a model that grades, whose tools and tokens are not those of the agent it grades.
_GRADES = {"C": (True, 1), "I": (False, 0), "P": (False, 0.5), "N": (False, 0)}  # Correct, incorrect, partial, none.
_OWN_THREADS = ("tool", "handoff", "subtask")
_COUNTS = {
    "input_tokens": "input",  # Early versions include OpenAI's cache in it, which the total shows.
    "output_tokens": "output",
    "total_tokens": "total",
    "input_tokens_cache_read": "cache_read",
    "input_tokens_cache_write": "cache_write",
    "reasoning_tokens": "reasoning_tokens",
}


class InspectLog(Reader):
    name = "Inspect log"
    is_stateless = False

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._run: Document = {}
        self._has_samples = False

    def recognises(self, document: Document) -> bool:
        if isinstance(run := document.get("eval"), dict):
            return run.keys() >= {"task", "model"} and "version" in document
        return document.keys() >= {"id", "epoch", "input", "messages"} and not document.keys().isdisjoint(
            ("output", "events")
        )

    def read(self, document: Document) -> Records:
        self._run = document.get("eval") or self._run
        for sample in (document.get("samples") or ()) if "eval" in document else [document]:
            self._has_samples = True
            yield from _Sample(sample, self._run, self.options.agent).read()

    def finish(self) -> Records:
        return [] if self._has_samples else [BadRecord("the Inspect log holds no samples; run with log_samples on")]


class _Sample:
    """One conversation. Its events hold each request and call, and its messages fill what they leave out."""

    def __init__(self, sample: Document, run: Document, agent: str | None) -> None:
        self._sample = sample
        self._run = run
        self._agent = agent or label(run.get("task"))
        self._attachments = mapping(sample.get("attachments"))
        self._pool = mapping(sample.get("events_data")).get("messages") or []
        self._events = sample.get("events") or mapping(sample.get("transcript")).get("events") or []
        self._attachments = self._attachments or mapping(mapping(sample.get("transcript")).get("content"))
        mark = sample.get("uuid") or content_key([self._events[:1] or run.get("created"), sample["messages"]])
        self._id = f"{read_name(sample['id'])}-{read_name(sample['epoch'])}-{mark[:10]}"
        self._read_before: dict[str, tuple[Document, list[Item]]] = {}
        self._spans: dict[Any, tuple[str | None, str | None]] = {}  # The agent and thread within each.
        self._count = 0
        self._tools: Any = None  # Those of the latest request.
        self._menu: Menu | None = None

    def read(self) -> Records:
        steps = list(self._read_events(self._events, (self._agent, None)))
        started = first(self._sample, "started_at") or self._run.get("created")
        if any(step.kind == "request" for step in steps):
            ending = self._observe("turn", None, (self._agent, None))
            ending.history = self._items(self._sample["messages"])
            ending.started_ns = max(step.ended_ns or step.started_ns or 0 for step in steps) or None
            steps.append(ending)
        else:
            steps = [self._read_transcript(started)]
        yield from steps
        time_ns = steps[-1].started_ns
        for name, score in (self._sample.get("scores") or {}).items():
            value = score.get("value")
            for part, each in value.items() if isinstance(value, dict) else [(name, value)]:
                key, values = content_key([self._id, name, part, each]), _GRADES.get(str(each), (each,))
                yield from read_score(_SOURCE, key, part, *values, conversation_id=self._id, time_ns=time_ns)

    def _observe(self, kind: ObservationKind, time: Any, place: tuple[str | None, str | None]) -> Observation:
        self._count += 1
        seen: Observation = Seen(kind, _SOURCE, f"{_SOURCE} {self._id} {self._count}", started_ns=parse_time(time))
        seen.conversation_id, (seen.agent, seen.thread) = self._id, place
        return seen

    def _read_events(self, events: list[Document], outer: tuple[str | None, str | None]) -> Iterator[Observation]:
        for event in events:
            kind, place = event.get("event"), self._spans.get(event.get("span_id"), outer)
            if kind == "span_begin":
                agent, thread = self._spans.get(event.get("parent_id"), outer)
                is_scorer = str(event.get("type")).startswith(_SCORER)
                self._spans[event["id"]] = (
                    _SCORER if is_scorer else agent,
                    event["id"] if event.get("type") in _OWN_THREADS else thread,
                )
            elif kind == "step" and event.get("type") == _SCORER:  # Before spans, scoring was a step.
                outer = (_SCORER, None)
            elif kind == "model" and not event.get("pending"):
                yield from self._read_request(event, place)
            elif kind == "tool":
                yield self._read_call(event, place)
            if inner := event.get("events"):
                yield from self._read_events(inner, (place[0], label(event.get("id")) or f"subtask {self._count}"))

    def _read_request(self, event: Document, place: tuple[str | None, str | None]) -> Iterator[Observation]:
        output = mapping(event.get("output"))
        usage = _read_usage(output.get("usage"))
        if event.get("error") and usage is None:
            return  # Refused, so not billed.
        request = self._observe("request", event.get("timestamp"), place)
        request.ended_ns = parse_time(event.get("completed"))
        pooled = [message for start, end in event.get("input_refs") or () for message in self._pool[start:end]]
        request.history = self._items(event.get("input") or pooled)
        request.items = self._items([choice["message"] for choice in (output.get("choices") or [])[:1]])
        if event.get("tools") != self._tools:
            self._tools, self._menu = event.get("tools"), read_repeated_menu(self._resolve(event.get("tools")))
        request.menu = self._menu
        provider, _, model = str(event.get("model")).partition("/")
        request.model, request.provider, request.usage = (
            label(output.get("model")) or model or provider,
            provider,
            usage,
        )
        if event.get("cache") == "read":  # Inspect answered from its own cache.
            request.usage, request.estimated_input_tokens = Usage(output_tokens=0), 0
        yield request

    def _read_call(self, event: Document, place: tuple[str | None, str | None]) -> Observation:
        call = self._observe("call", event.get("timestamp"), place)
        call.ended_ns = parse_time(event.get("completed"))
        call.items = [self._call(event)]
        if not event.get("pending"):
            call.items = [*call.items, self._result(event, event.get("result"), event["id"])]
        return call

    def _read_transcript(self, started: Any) -> Observation:
        """For a log whose events were left out."""
        transcript = self._observe("transcript", started, (self._agent, None))
        transcript.model = label(mapping(self._sample.get("output")).get("model"))
        transcript.steps = [
            Seen(
                "request" if each["role"] == "assistant" else "turn", _SOURCE, items=self._items([each]), position=index
            )
            for index, each in enumerate(self._sample["messages"])
        ]
        if total := _read_usage(mapping(self._sample.get("model_usage")).get(str(self._run.get("model")))):
            share_total(total, PromptSizes().measure(transcript.steps))
        return transcript

    def _items(self, messages: list[Document]) -> list[Item]:
        """Each request repeats the messages so far, and these give the same items again."""
        items = []
        for message in messages:
            before, known = self._read_before.get(message.get("id", ""), ({}, []))
            if before != message:
                known = self._read_message(message)
                self._read_before[message.get("id", "")] = (message, known)
            items += known
        return items

    def _read_message(self, message: Document) -> list[Item]:
        content = self._resolve(message.get("content"))
        if message["role"] == "tool":
            return [self._result(message, content, message.get("tool_call_id"))]
        parts = content if isinstance(content, list) else []
        hosted = [part for part in parts if part.get("type") == "tool_use"]  # Run by the provider.
        items = read_messages(
            {"role": message["role"], "content": [p for p in parts if p not in hosted] or label(content)}
        )
        for part in hosted:
            items.append(self._call(part | {"function": part.get("name") or part.get("tool_type")}))
            items.append(self._result(part, part.get("result"), part.get("id")))
        return items + [self._call(call) for call in message.get("tool_calls") or ()]

    def _call(self, call: Document) -> Item:
        return Item(
            "call", read_arguments(self._resolve(call.get("arguments"))), label(call.get("id")), call["function"]
        )

    def _result(self, record: Document, value: Any, call_id: Any) -> Item:
        error = record.get("error")
        value = self._resolve(mapping(error).get("message") or error or value)
        if isinstance(value, list):
            parts = read_messages({"role": "user", "content": value})
            value = parts[0].content if parts else value
        return read_result(value, call_id=label(call_id), is_error=bool(error or record.get("failed")))

    def _resolve(self, value: Any) -> Any:
        """Long texts are kept once in the sample, and referred to."""
        if isinstance(value, str):
            prefix, _, name = value[:80].partition("://")
            return self._attachments.get(name, value) if prefix in ("attachment", "tc") else value
        if isinstance(value, dict):
            return {key: self._resolve(entry) for key, entry in value.items()}
        return list(map(self._resolve, value)) if isinstance(value, list) else value


def _read_usage(value: Any) -> Usage | None:
    return read_usage({known: mapping(value).get(own) for own, known in _COUNTS.items()})
