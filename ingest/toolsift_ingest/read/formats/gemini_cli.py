"""Gemini CLI: a saved chat, as one document or as lines, and the output of `--output-format stream-json`."""

from collections.abc import Iterator
from typing import Any

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.formats.labels import read_keyword, subagent_of
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.formats.totals import PromptSizes, share_total
from toolsift_ingest.read.messages import read_arguments, read_messages, read_result, read_usage
from toolsift_ingest.read.messages.values import label, mapping
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.records import Item, Observation, ObservationKind, Seen
from toolsift_ingest.times import parse_time

_NOTICES = ("info", "warning", "error")
# Edits to the chat that the model is shown. The calls that they remove were made all the same.
_EDITS = frozenset({"$set", "$rewindTo", "$patch"})
_INJECTED = ("<session_context>", "<hook_context>", "<state_snapshot>")
_COUNTS = {
    "input": "promptTokenCount",
    "output": "candidatesTokenCount",
    "cached": "cachedContentTokenCount",
    "thoughts": "thoughtsTokenCount",
    "tool": "toolUsePromptTokenCount",
    "total": "totalTokenCount",
}


class _GeminiReader(Reader):
    name = "gemini-cli"
    is_stateless = False

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._session: str | None = None
        self._thread: str | None = "main"

    def _observe(self, kind: ObservationKind, key: object, time: Any, items: list[Item]) -> Observation:
        return Seen(
            kind,
            self.name,
            f"{self.name} {self._session} {key}",
            started_ns=parse_time(time, self.options.timezone),
            items=items,
            conversation_id=self._session,
            agent=self.options.agent or self.name,
            thread=self._thread,
        )


class GeminiChat(_GeminiReader):
    """A message is written again as it gains tokens and calls. Its copies share a key, and the fullest counts."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._has_messages = False

    def recognises(self, document: Document) -> bool:
        if document.keys() >= {"sessionId", "projectHash"}:
            return True
        kind = read_keyword(document.get("type"))
        if document.keys() >= {"id", "timestamp", "content"} and kind in ("gemini", "user", *_NOTICES):
            return kind == "gemini" or self._session is not None
        return self._session is not None and len(document) == 1 and not _EDITS.isdisjoint(document)

    def read(self, document: Document) -> Records:
        if "sessionId" in document:
            self._session, self._has_messages = label(document["sessionId"]), False
            self._thread = self._session if document.get("kind") == "subagent" else "main"
            messages = document.get("messages") or []
        elif "id" in document:
            messages = [document]
        else:  # After a compression the list holds copies of earlier turns, which no request made.
            listed = mapping(document.get("$set")).get("messages") or []
            messages = [each for each in listed if each.get("tokens") or not self._has_messages]
        for message in messages:
            self._has_messages = True
            yield from self._read_message(message)

    def _read_message(self, message: Document) -> Records:
        kind, key, time = read_keyword(message.get("type")), message["id"], message.get("timestamp")
        if self._session is None:
            raise BadRecord("the chat's first line, which names its session, is missing")
        if kind == "user":
            items = read_messages({"role": "user", "content": message.get("content")})
            yield self._observe("turn", key, time, list(map(_as_system, items)))
        elif kind == "gemini":
            records = message.get("toolCalls") or []
            calls = [
                Item("call", read_arguments(each.get("args")), label(each.get("id")), label(each["name"]))
                for each in records
            ]
            said = read_messages({"role": "assistant", "content": message.get("content")})
            request = self._observe("request", key, time, [i for i in said if i.kind != "call" or not calls] + calls)
            request.model, request.provider, request.response_id = label(message.get("model")), "google", label(key)
            request.usage = read_usage(
                {_COUNTS.get(name, name): n for name, n in mapping(message.get("tokens")).items()}
            )
            request.ends_in_call = bool(calls)
            yield request
            for index, record in enumerate(records):
                yield from self._read_ending(record, f"{key} {index}", request)
        elif kind not in _NOTICES:
            yield BadRecord("a message's type is not user, gemini, info, warning or error")

    def _read_ending(self, record: Document, key: str, request: Observation) -> Iterator[Observation]:
        status, call_id = read_keyword(record.get("status")), label(record.get("id"))
        if record.get("result") is not None or status in ("error", "cancelled"):
            parts = read_messages({"role": "user", "content": record.get("result") or []})
            answer = next((item for item in parts if item.kind == "result"), None)
            content = answer.content if answer else parts[0].content if parts else label(record.get("resultDisplay"))
            if isinstance(content, dict) and content.keys() == {"error"}:
                content = content["error"]
            has_failed = status in ("error", "cancelled") or bool(answer and answer.is_error)
            ending = self._observe(
                "turn", key, record.get("timestamp"), [Item("result", content, call_id, None, has_failed)]
            )
            ending.started_ns = max(ending.started_ns or 0, request.started_ns or 0) or None
            yield ending
        if subagent := label(record.get("agentId")):  # Its chat is a file of its own, with this id as its session.
            yield from subagent_of(self.name, subagent, self._session)


def _as_system(item: Item) -> Item:
    is_injected = item.kind == "user" and str(item.content).lstrip().startswith(_INJECTED)
    return Item("system", item.content) if is_injected else item


class GeminiStream(_GeminiReader):
    """Its events mark no requests, so one begins wherever the model speaks after a result or the user."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._model: str | None = None
        self._steps: list[Observation] = []

    def recognises(self, document: Document) -> bool:
        if document.get("type") == "init":
            return document.keys() == {"type", "timestamp", "session_id", "model"}
        kinds = ("message", "tool_use", "tool_result", "error", "result")
        return self._session is not None and "timestamp" in document and document.get("type") in kinds

    def read(self, document: Document) -> Records:
        kind, call_id = document["type"], label(document.get("tool_id"))
        if kind == "init":
            yield from self.finish()
            self._session, self._model = label(document["session_id"]), label(document["model"])
        elif kind == "tool_use":
            self._add(
                document, Item("call", read_arguments(document.get("parameters")), call_id, document["tool_name"])
            )
        elif kind == "tool_result":
            reason = mapping(document.get("error")).get("message")
            has_failed = document.get("status") == "error"
            self._add(
                document, read_result(reason or document.get("output") or None, call_id=call_id, is_error=has_failed)
            )
        elif kind == "message":
            self._add(document, Item("user" if document["role"] == "user" else "assistant", label(document["content"])))
        elif kind == "result":
            stats = mapping(document.get("stats"))
            names = {"input_tokens": "input", "output_tokens": "output", "cached": "cached", "total_tokens": "total"}
            if total := read_usage({_COUNTS[name]: stats.get(own) for own, name in names.items()}):
                share_total(total, PromptSizes().measure(self._steps))
            yield from self.finish()

    def _add(self, event: Document, item: Item) -> None:
        kind: ObservationKind = "request" if item.kind in ("assistant", "call") else "turn"
        if kind == "turn" or not self._steps or self._steps[-1].kind != "request":
            self._steps.append(self._observe(kind, f"{event['timestamp']} {len(self._steps)}", event["timestamp"], []))
            self._steps[-1].model, self._steps[-1].provider = self._model, "google"
        step = self._steps[-1]
        if step.items and item.kind == step.items[-1].kind == "assistant":  # Text arrives in fragments.
            step.items = [*step.items[:-1], Item("assistant", f"{step.items[-1].content or ''}{item.content or ''}")]
        else:
            step.items = [*step.items, item]

    def finish(self) -> Records:
        steps, self._steps = self._steps, []
        return steps
