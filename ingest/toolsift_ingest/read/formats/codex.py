"""Codex rollouts, the session logs under `~/.codex/sessions`."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import structs

from toolsift_ingest.match.links import is_unique
from toolsift_ingest.read.formats.labels import content_key
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.messages import read_menu, read_messages, read_usage
from toolsift_ingest.read.messages.values import first, label, mapping
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.records import Item, Menu, Observation, ObservationKind, Seen, Usage
from toolsift_ingest.times import parse_time

_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
# How the text starts that Codex sends in the user's name.
_INJECTED = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>", "<skill>")
# Shared rollouts often have each text replaced by its length and hash.
_REDACTED = re.compile(r"(?:\[REDACTED[A-Z_]*(?: \w+=\w+)*\]\s*)+")
# The ways in which Codex words a failed command: in a header above the output, or in JSON around it.
_FAILED_HEADER = re.compile(r"(?:(?:Chunk ID|Wall time): .*\n)*(?:Process exited with code|Exit code:) -?[1-9]")
_FAILED_JSON = re.compile(r'"metadata": ?\{"exit_code": ?-?[1-9][^{}]*\}\}$')


class Codex(Reader):
    """A rollout has no requests: one is the model's items up to the next change in the running token totals."""

    name = "codex"
    is_stateless = False

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._is_unwrapped = False  # Early versions write a header, then items with no envelope and no time.
        self._time_ns: int | None = None
        self._request: Observation | None = None
        self._results: list[Observation] = []  # Those that came before their request's token count.
        self._labels: Observation | None = None
        self._origin: str | None = None  # The session in which the running totals began.
        self._follows_header = False
        self._menu: Menu | None = None
        self._model: str | None = None
        self._totals: Document = {}
        self._count = 0

    def recognises(self, document: Document) -> bool:
        if "payload" in document:
            return document.get("type") in _LINE_TYPES or (self._labels is not None and "timestamp" in document)
        if self._is_unwrapped and ("type" in document or "record_type" in document):
            return True
        return {"id", "timestamp", "instructions"} <= document.keys() <= {"id", "timestamp", "instructions", "git"}

    def read(self, document: Document) -> Records:
        if "payload" in document:
            kind, payload = document.get("type"), mapping(document["payload"])
        else:
            kind, payload = "session_meta" if "instructions" in document else "response_item", document
            self._is_unwrapped = True
        self._time_ns = parse_time(document.get("timestamp"), self.options.timezone) or self._time_ns
        if kind == "session_meta":
            yield from self._read_header(payload)
            self._follows_header = True
            return
        self._follows_header = False
        if self._labels is None:  # The top of the file is missing.
            yield from self._read_header({"id": content_key(document)[:16]})
        if kind == "response_item":
            yield from self._read_item(payload)
        elif kind == "turn_context":
            self._model = label(payload.get("model")) or self._model
        elif payload.get("type") == "token_count":
            yield from self._read_totals(mapping(payload.get("info")))

    def finish(self) -> Iterator[Observation]:
        if request := self._request:
            call_ids = [item.call_id for item in request.items if is_unique(item.call_id)]
            request.response_id = request.response_id or (content_key(call_ids) if call_ids else None)
            yield request
        yield from self._results
        self._request, self._results = None, []

    def _read_header(self, header: Document) -> Iterator[Observation]:
        own_id = label(header.get("id")) or content_key(header)[:16]
        spawn = mapping(mapping(mapping(header.get("source")).get("subagent")).get("thread_spawn"))
        parent = label(header.get("parent_thread_id") or spawn.get("parent_thread_id"))
        # A fork's own header is followed by those of its ancestors. Any other header starts a file that was appended.
        is_ancestor = self._follows_header or (self._labels is not None and own_id == self._origin)
        self._origin = label(header.get("forked_from_id")) or own_id
        if is_ancestor:
            return
        yield from self.finish()
        self._totals, self._count = {}, 0
        tools = read_menu(header.get("dynamic_tools"))  # Only those that the host application added.
        self._menu = Menu(tools.definitions, is_partial=True) if tools and tools.definitions else None
        self._labels = Seen(
            "turn",
            self.name,
            own_id,
            conversation_id=(label(header.get("session_id")) or parent) if parent else own_id,
            thread=own_id,
            agent=self.options.agent or self.name,
            service_version=label(header.get("cli_version")),
            provider=label(header.get("model_provider")) or "openai",
        )
        if parent:  # It may name its parent alone, itself a subagent. These ids bring the two logs together.
            spawned = structs.replace(self._labels, kind="context", key=content_key([parent, own_id]))
            spawned.response_id, spawned.previous_response_id = content_key(own_id), content_key(parent)
            yield spawned
        if instructions := label(mapping(header.get("base_instructions")).get("text")):
            yield self._observe("turn", [_interpret(Item("system", instructions))])

    def _read_item(self, payload: Document) -> Iterator[Observation]:
        items = [_interpret(item) for item in read_messages(payload)]
        if payload.get("type") == "reasoning" or (items and items[0].kind in ("assistant", "call")):
            if self._results:
                yield from self.finish()
            request = self._open_request()
            request.items = [*request.items, *items]
        elif items and self._request and items[0].kind != "user":
            self._results.append(self._observe("turn", items))
        elif items:
            yield from self.finish()
            yield self._observe("turn", items)

    def _read_totals(self, info: Document) -> Iterator[Observation]:
        last = mapping(info.get("last_token_usage"))
        totals = mapping(info.get("total_token_usage")) or last
        if not totals or totals == self._totals:  # Sent again whenever the rate limits change.
            return
        # The totals of a fork start at its parent's, so the last request's own counts are the surer.
        usage = read_usage(last) if last else _growth(self._totals, totals)
        self._totals = totals
        if usage is None:
            return
        request = self._open_request()
        request.usage = usage
        # A fork replays these totals, which is how its copy is known. Unrelated sessions may have the same.
        request.response_id = content_key([self._origin, totals])
        yield from self.finish()

    def _open_request(self) -> Observation:
        if self._request is None:
            self._request = self._observe("request", [])
            self._request.model, self._request.menu = self._model, self._menu
        return self._request

    def _observe(self, kind: ObservationKind, items: list[Item]) -> Observation:
        """The key leaves out the content: a request that was read unfinished is the same one in the grown file."""
        assert self._labels
        self._count += 1
        key = content_key([self._labels.key, self._time_ns, self._count])
        return structs.replace(self._labels, kind=kind, key=key, items=items, started_ns=self._time_ns)


def _growth(before: Document, totals: Document) -> Usage | None:
    growth: dict[str, Any] = {
        name: count - (first(before, name) or 0) for name, count in totals.items() if isinstance(count, int)
    }
    return read_usage(totals if min(growth.values(), default=0) < 0 else growth)  # They restart in a resumed session.


def _interpret(item: Item) -> Item:
    text = item.content
    if not isinstance(text, str):
        return item
    if _REDACTED.fullmatch(text):
        return structs.replace(item, content=None)
    if item.kind == "user" and text.startswith(_INJECTED):
        return Item("system", text)
    if item.kind == "result" and (_FAILED_HEADER.match(text) or _FAILED_JSON.search(text[-120:])):
        return structs.replace(item, is_error=True)
    return item
