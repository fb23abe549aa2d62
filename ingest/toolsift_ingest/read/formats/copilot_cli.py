"""GitHub Copilot CLI: a session's `events.jsonl`, and the same events from `--output-format json` or its SDK."""

import re
from collections import defaultdict
from collections.abc import Sequence

from toolsift_ingest.read.formats.conversations import Conversations
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.formats.totals import PromptSizes, share_total
from toolsift_ingest.read.messages import read_arguments, read_result
from toolsift_ingest.read.messages.usage import read_count
from toolsift_ingest.read.messages.values import first, label, mapping, project_of
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.records import Item, Observation, ObservationKind, Seen, Usage
from toolsift_ingest.times import parse_time

_OPENING_TYPE = re.compile(r"(session|user|assistant|system|tool|hook|subagent)\.[a-z_]+")
_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")  # Input includes the cache.
_MOST_UNLOGGED_REQUESTS = 10_000


class CopilotCli(Reader):
    """Input tokens are written only when the CLI exits, so a session's steps are held until then."""

    name = "copilot-cli"
    is_stateless = False

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._has_started = False
        self._begin({})

    def _begin(self, start: Document) -> None:
        self._session = label(start.get("sessionId"))
        self._version = label(start.get("copilotVersion"))
        self._model = label(start.get("selectedModel"))
        self._project = _project(start)
        self._steps: list[Observation] = []
        self._requests: dict[str | None, Observation] = {}  # The latest of each thread.
        self._running: dict[str | None, Observation] = {}
        self._usages: list[Document] = []  # Sent live for each request, but not written to the session's file.
        self._latest_ns = 0
        self._sizes = PromptSizes()
        self._totals: dict[str, list[int]] = {}  # By model, up to the last exit: requests, then `_COUNTS`.

    def recognises(self, document: Document) -> bool:
        if document.keys() >= {"sessionId", "chatMessages"}:
            return True
        if document.get("type") == "result":
            return self._has_started and "sessionId" in document
        if not isinstance(document.get("data"), dict) or not document.keys() >= {"id", "timestamp", "type"}:
            return False
        is_known = _OPENING_TYPE.fullmatch(document["type"]) and (
            "parentId" in document or "producer" in document["data"]
        )
        return self._has_started or bool(is_known)

    def read(self, document: Document) -> Records:
        if "chatMessages" in document:  # The first releases saved a session as one chat.
            labels = {"agent": self.options.agent or self.name, "model": document.get("selectedModel")}
            yield from Conversations(self.options).read(document | labels | {"messages": document["chatMessages"]})
            return
        self._has_started = True
        data = mapping(document.get("data"))
        match document["type"]:
            case "session.start":
                yield from self.finish()
                self._begin(data)
            case "result":
                self._session = self._session or label(document["sessionId"])
            case "session.resume" | "session.model_change":
                self._model = label(first(data, "newModel", "selectedModel")) or self._model
                self._project = _project(data) or self._project
            case "user.message":
                is_typed = data.get("content") and not data.get("source") and not data.get("isAutopilotContinuation")
                text = data.get("content") or data.get("transformedContent")
                self._add("turn", document, [Item("user" if is_typed else "system", label(text))])
            case "assistant.message":
                self._read_output(document, data)
            case "assistant.usage":
                self._usages.append(data)
            case "tool.execution_start":
                call = _call(data, data["toolName"])
                self._running[call.call_id] = self._add("call", document, [call])
            case "tool.execution_complete":
                self._read_result(document, data)
            case "session.shutdown":
                yield from self._release(document, self._since_last_exit(mapping(data.get("modelMetrics"))))

    def finish(self) -> Records:
        return self._release(None, {})

    def _add(self, kind: ObservationKind, event: Document, items: list[Item], part: str = "") -> Observation:
        # Times keep the steps in order: their places in the file are lost while they are held.
        self._latest_ns = max(parse_time(event["timestamp"]) or 0, self._latest_ns + 1)
        seen: Observation = Seen(
            kind,
            self.name,
            f"{self.name} {event['id']}{part}",
            started_ns=self._latest_ns,
            items=items,
            agent=self.options.agent or self.name,
            service_version=self._version,
            project=self._project,
            thread=label(event.get("agentId") or event["data"].get("parentToolCallId")) or "main",
        )
        self._steps.append(seen)
        return seen

    def _read_output(self, event: Document, data: Document) -> None:
        items = [Item("assistant", text)] if (text := label(data.get("content"))) else []
        items += [_call(call, call["name"]) for call in data.get("toolRequests") or ()]
        request = self._add("request", event, items)
        request.model, request.response_id = label(data.get("model")), label(data.get("apiCallId"))
        if (tokens := read_count(data.get("outputTokens"))) is not None:
            request.usage = Usage(output_tokens=tokens)
        before = self._requests.get(request.thread)
        if before and (data.get("chunkIndex") or (request.response_id and request.response_id == before.response_id)):
            self._steps.pop()  # One response, written as several messages.
            before.items, before.usage = [*before.items, *items], before.usage or request.usage
            return
        request.model, request.ends_in_call = request.model or self._model, bool(data.get("toolRequests"))
        self._requests[request.thread] = request

    def _read_result(self, event: Document, data: Document) -> None:
        call_id, has_failed = label(data.get("toolCallId")), data.get("success") is False
        content = mapping(data.get("result")).get("content")
        reason = mapping(data.get("error")).get("message") or label(data.get("error"))
        result = read_result(reason or content if has_failed else content, call_id=call_id, is_error=has_failed)
        if call := self._running.pop(call_id, None):
            call.items = [*call.items, result]
            call.ended_ns = max(parse_time(event["timestamp"]) or 0, call.started_ns or 0)
        else:
            call = self._add("turn", event, [result])
        if (request := self._requests.get(call.thread)) and (model := label(data.get("model"))):
            request.model = model  # Early releases name a request's model nowhere else.

    def _since_last_exit(self, metrics: Document) -> dict[str, list[int]]:
        """Some releases count on from the last exit and some start again. The number of requests shows which."""
        totals = {
            model: [
                read_count(mapping(metric.get("requests")).get("count")) or 0,
                *(read_count(mapping(metric.get("usage")).get(key)) or 0 for key in _COUNTS),
            ]
            for model, metric in metrics.items()
        }
        before, self._totals = self._totals, totals
        new = {
            model: [now - then for now, then in zip(counts, before.get(model, [0] * 5), strict=True)]
            for model, counts in totals.items()
        }
        logged = sum(step.kind == "request" for step in self._steps)
        if before.keys() <= totals.keys() and all(count >= 0 for counts in new.values() for count in counts):
            return min(totals, new, key=lambda each: abs(sum(counts[0] for counts in each.values()) - logged))
        return totals

    def _release(self, exit_event: Document | None, totals: dict[str, list[int]]) -> list[Observation]:
        sizes = self._sizes.measure(self._steps)
        if len(self._usages) == len(sizes) > 0:
            for (request, _), data in zip(sizes, self._usages, strict=True):
                request.model = label(data.get("model")) or request.model
                request.usage = _usage([read_count(data.get(key)) for key in _COUNTS])
        elif exit_event:
            by_model = defaultdict(list)
            for request, size in sizes:
                if request.model not in totals and len(totals) == 1:
                    [request.model] = totals
                by_model[request.model].append((request, size))
            unnamed = by_model.pop(None, [])
            for model, (count, *tokens) in sorted(totals.items(), key=lambda entry: -entry[1][0]):
                own = by_model[model][-count:]  # A run that was killed is in no total.
                while unnamed and len(own) < count:
                    own.append(unnamed.pop(0))
                    own[-1][0].model = model
                own += self._unlogged(exit_event, model, max(count, any(tokens)) - len(own), own)
                share_total(_usage(tokens), own)
        steps, self._steps, self._requests, self._usages = self._steps, [], {}, []
        if steps:
            self._session = self._session or str(steps[0].key).removeprefix(f"{self.name} ")
        for step in steps:
            step.conversation_id = self._session
        return steps

    def _unlogged(
        self, exit_event: Document, model: str, count: int, logged: list[tuple[Observation, int]]
    ) -> list[tuple[Observation, int]]:
        """Requests that were paid for and left no message, such as a compaction."""
        size = sum(size for _, size in logged) // len(logged) if logged else 1
        requests = [
            self._add("request", exit_event, [], f" {model} {index}")
            for index in range(min(count, _MOST_UNLOGGED_REQUESTS))
        ]
        for request in requests:
            request.model, request.thread = model, "unlogged"
        return [(request, size) for request in requests]


def _usage(counts: Sequence[int | None]) -> Usage:
    tokens_in, tokens_out, read, written = counts
    return Usage(tokens_in, tokens_out, read, written)


def _project(data: Document) -> str | None:
    return project_of(first(mapping(data.get("context")), "gitRoot", "cwd"))


def _call(fields: Document, name: object) -> Item:
    tool, server = label(name), label(fields.get("mcpServerName"))
    if server and tool and tool.startswith(server):
        server = None  # The name says it already.
    return Item("call", read_arguments(fields.get("arguments")), label(fields.get("toolCallId")), tool, server=server)
