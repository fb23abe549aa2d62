"""OpenCode: an exported session, the events of `run --format json`, and the records of its storage."""

import re
from collections.abc import Iterator
from typing import Any

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.formats.labels import content_key, read_keyword, subagent_of
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.messages import read_arguments, read_result
from toolsift_ingest.read.messages.usage import read_count
from toolsift_ingest.read.messages.values import first, label, mapping, project_of
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.records import Item, Observation, ObservationKind, Seen, Usage
from toolsift_ingest.times import parse_time

_ORDERED_ID = re.compile(r"prt_[0-9a-f]{12}")  # It begins with the time at which the part was made.
_SYSTEM_TEXTS = ("synthetic", "system", "skill")


class OpenCode(Reader):
    """A message is its `info` and its `parts`. From version 2 it is one object, with its parts as `content`."""

    name = "opencode"
    is_stateless = False

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._session: Document = {}
        self._streamed: dict[str, Document] = {}  # The messages that events have told of, by id.

    def recognises(self, document: Document) -> bool:
        inner = first(document, "info", "part")
        record = inner if isinstance(inner, dict) else document
        if str(record.get("id")).startswith("ses_") and isinstance(record.get("time"), dict):
            return "messages" in document or "projectID" in record
        return "sessionID" in record and "id" in record and ("role" in record or "messageID" in record)

    def read(self, document: Document) -> Records:
        if "part" in document:
            part = document["part"]
            info = {"id": part["messageID"], "sessionID": part["sessionID"], "role": "assistant"}
            info["time"] = {"created": document.get("timestamp")}
            self._streamed.setdefault(part["messageID"], {"info": info, "parts": []})["parts"].append(part)
        elif "parts" in document:
            yield from self._read_message(document)
        elif "messageID" in document:  # Storage has a file for each part, and only a call can be placed alone.
            if document.get("type") == "tool":
                yield self._read_call(document, document)
        elif "role" in document:
            yield from self._read_message({"info": document})
        else:
            session = self._session = document.get("info") or document
            if parent := label(session.get("parentID")):
                yield from subagent_of(self.name, session["id"], parent)
            for message in document.get("messages") or ():
                yield from self._read_message(message if "info" in message else _as_info_and_parts(message))

    def finish(self) -> Records:
        for message in self._streamed.values():
            yield from self._read_message(message)

    def _observe(self, kind: ObservationKind, info: Document, key: object, time: Any, items: list[Item]) -> Observation:
        session = label(info.get("sessionID") or self._session.get("id"))
        own = self._session if self._session.get("id") == session else {}
        folder = own.get("directory") or mapping(own.get("location")).get("directory")
        return Seen(
            kind,
            self.name,
            f"{self.name} {session} {key}",
            started_ns=parse_time(time),
            items=items,
            conversation_id=session,
            agent=self.options.agent or self.name,
            service_version=label(own.get("version")),
            project=project_of(folder or mapping(info.get("path")).get("cwd")),
            thread=session,
        )

    def _read_message(self, message: Document) -> Records:
        info, parts = message["info"], message.get("parts")
        role, times = read_keyword(info.get("role")), mapping(info.get("time"))
        if parts and all(_ORDERED_ID.match(str(part.get("id"))) for part in parts):
            parts = sorted(parts, key=lambda part: part["id"])
        if role == "user":
            texts = [part for part in parts or () if part.get("type") == "text" and not part.get("ignored")]
            items = [Item("system" if part.get("synthetic") else "user", label(part.get("text"))) for part in texts]
            yield self._observe(
                "turn", info, info["id"], times.get("created"), [Item("user")] if parts is None else items
            )
        elif role == "assistant":
            time = times.get("created")
            steps = list(_steps(parts or []))
            for index, step in enumerate(steps):
                tools = [part for part in step if part.get("type") == "tool"]
                calls = [self._read_call(info, part) for part in tools]
                if request := self._read_step(info, index, step, time, is_whole=len(steps) == 1):
                    request.items = [*request.items, *(call.items[0] for call in calls)]
                    yield request
                yield from calls
                time = max((call.ended_ns or 0 for call in calls), default=0) or time
            if any(part.get("type") == "tool-invocation" for part in parts or ()):
                yield BadRecord("the session is from before OpenCode 0.2; open and export it with a newer version")
        elif role:
            yield BadRecord("a message's role is not user or assistant")

    def _read_step(
        self, info: Document, index: int, parts: list[Document], time: Any, *, is_whole: bool
    ) -> Observation | None:
        ending = next((part for part in parts if part.get("type") == "step-finish"), {})
        provider = label(info.get("providerID"))
        usage = _read_tokens(ending.get("tokens") or (info.get("tokens") if is_whole else None), provider)
        if usage is None and not any(part.get("type") in ("step-start", "text", "reasoning") for part in parts):
            return None  # Aborted before the model answered, or a command that the user ran.
        text = "\n".join(part["text"] for part in parts if part.get("type") == "text" and part.get("text"))
        request = self._observe(
            "request", info, f"{info['id']} {index}", time, [Item("assistant", text)] if text else []
        )
        request.model, request.provider, request.usage = label(info.get("modelID")), provider, usage
        # A fork copies messages under new ids, with their times and tokens.
        request.response_id = content_key([time, index, usage.input_tokens, usage.output_tokens]) if usage else None
        if reason := ending.get("reason") or (info.get("finish") if is_whole else None):
            request.ends_in_call = reason == "tool-calls"
        return request

    def _read_call(self, info: Document, part: Document) -> Observation:
        state, call_id = part["state"], label(part.get("callID"))
        status, times = read_keyword(state.get("status")), mapping(state.get("time"))
        items = [
            Item(
                "call",
                None if status == "pending" else read_arguments(state.get("input")),
                call_id,
                label(part["tool"]),
            )
        ]
        if status == "error":
            error = state.get("error")
            items.append(read_result(mapping(error).get("message") or error, call_id=call_id, is_error=True))
        elif status == "completed":
            has_failed = part["tool"] == "invalid" or mapping(state.get("metadata")).get("exit") not in (None, 0)
            items.append(read_result(first(state, "output", "content"), call_id=call_id, is_error=has_failed))
        started = times.get("start") or mapping(info.get("time")).get("created")
        call = self._observe("call", info, part["id"], started, items)
        call.ended_ns = parse_time(times.get("end"))
        return call


def _steps(parts: list[Document]) -> Iterator[list[Document]]:
    """The parts of each request. Early versions put all the requests of a turn in one message."""
    step: list[Document] = []
    has_finished = False
    for part in parts:
        if has_finished and part.get("type") in ("step-start", "step-finish"):
            yield step
            step, has_finished = [], False
        step.append(part)
        has_finished |= part.get("type") == "step-finish"
    yield step


def _read_tokens(value: Any, provider: str | None) -> Usage | None:
    """Input leaves the cache out. Output leaves reasoning out in recent versions, and for Google's models in all."""
    tokens = mapping(value) | mapping(mapping(value).get("cache"))
    fresh, output, reasoning, read, written, total = (
        read_count(tokens.get(key)) or 0 for key in ("input", "output", "reasoning", "read", "write", "total")
    )
    prompt = fresh + read + written
    if total >= prompt + output > 0:
        is_apart = total >= prompt + output + reasoning
    else:
        is_apart = reasoning > output or bool(tokens.get("is_apart")) or str(provider).startswith("google")
    return Usage(prompt or None, output + reasoning * is_apart, read, written) if prompt or output else None


def _as_info_and_parts(message: Document) -> Document:
    kind, model = message["type"], mapping(message.get("model"))
    info = message | {"role": None, "modelID": model.get("id"), "providerID": model.get("providerID")}
    if kind == "user" or kind in _SYSTEM_TEXTS:
        text = {"type": "text", "text": message.get("text"), "synthetic": kind != "user"}
        return {"info": info | {"role": "user"}, "parts": [text]}
    parts = []
    for part in message.get("content") or ():
        if part.get("type") == "tool":
            times = mapping(part.get("time"))
            state = part["state"] | {"time": {"start": first(times, "ran", "created"), "end": times.get("completed")}}
            part = {
                "type": "tool",
                "id": f"{message['id']} {part['id']}",
                "callID": part["id"],
                "tool": part["name"],
                "state": state,
            }
        parts.append(part)
    if kind == "assistant" or message.get("tokens"):
        info |= {"role": "assistant", "tokens": mapping(message.get("tokens")) | {"is_apart": True}}
    return {"info": info, "parts": parts}
