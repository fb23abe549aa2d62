"""Chat conversations: `{"id", "tools", "messages"}`, or the messages alone."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.fields import find_fields
from toolsift_ingest.read.formats.labels import (
    content_key,
    labelled,
    read_keyword,
    read_name,
    read_outcome,
    read_repeated_menu,
    usage_beside,
)
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.formats.unplaced import Unplaced, holds_calls
from toolsift_ingest.read.messages import parse_json, read_messages, read_usage
from toolsift_ingest.read.messages.items import ROLES
from toolsift_ingest.read.messages.scores import add_outcome
from toolsift_ingest.read.messages.values import first, label
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.records import Item, Observation, Seen
from toolsift_ingest.times import AmbiguousDate, parse_time

_TIME_KEYS = ("timestamp", "time", "created_at", "createdAt", "created", "ts")
_USAGE_KEYS = ("usage", "usage_metadata", "usageMetadata", "token_usage", "tokens")
_OTHER_STEP_KEYS = ("tool_calls", "toolCalls", "steps", "events")


class Conversations(Reader):
    name = "conversations"
    is_guess = True

    def recognises(self, document: Document) -> bool:
        messages = parse_json(document.get("messages"))
        return isinstance(messages, list) and (any(map(_is_message, messages)) or all(map(_is_users, messages)))

    def read(self, document: Document) -> Records:
        messages = parse_json(document["messages"])
        if not all(isinstance(message, dict) for message in messages):
            raise BadRecord('"messages" is not a list of objects')
        fields = find_fields(document)
        transcript = labelled("transcript", self.name, content_key(document), fields, self.options.timezone, self.dates)
        own_id = read_name(first(document, "conversation_id", "conversation", "id"))
        transcript.conversation_id = own_id or transcript.conversation_id or read_name(first(fields, "call_id", "run"))
        transcript.menu = read_repeated_menu(first(document, "tools", "functions"))
        system = first(document, "system", "instructions")
        opening = [{"role": "system", "content": system}] if system else []
        unread: list[Document] = []
        transcript.steps = list(self._read_steps(opening + messages, unread))
        if messages and not any(step.items for step in transcript.steps):
            raise BadRecord("no message has a role and content in a known shape")

        requests = [step for step in transcript.steps if step.kind == "request"]
        if len(requests) == 1:  # Over several requests it is a sum, which cannot be shared out.
            requests[0].usage = requests[0].usage or read_usage(document.get("usage"))
        first_time_ns = next((step.started_ns for step in transcript.steps if step.started_ns), None)
        moment_ns = transcript.started_ns = first_time_ns or transcript.started_ns
        for position, step in enumerate(transcript.steps):
            step.position = position
            moment_ns = step.started_ns = step.started_ns or moment_ns
        for request in requests:
            request.menu = transcript.menu
            request.model = request.model or transcript.model
        name, values = read_outcome(fields)
        add_outcome(transcript, name, *values)
        yield transcript
        has_calls = any(item.kind == "call" for request in requests for item in request.items)
        if not has_calls:
            unread.append({key: document[key] for key in _OTHER_STEP_KEYS if key in document})
        if holds_calls(unread):
            yield Unplaced(has_other_calls=has_calls)
        if any(read_keyword(message["role"]) not in ROLES for message in messages if "role" in message):
            yield BadRecord("a message's role is not system, user, assistant or tool; it was loaded as the user's")

    def _read_steps(self, messages: list[Document], unread: list[Document]) -> Iterator[Observation]:
        """Adds to `unread` the messages that may hold a call, and gave none."""
        request: Observation | None = None
        output: list[Item] = []
        for message in messages:
            role = ROLES.get(read_keyword(message.get("role")))
            items = read_messages(message, "tool" if role == "result" else role or "user")
            is_output = role == "assistant" or (bool(items) and items[0].kind in ("assistant", "call"))
            if (is_output or not items) and not any(item.kind == "call" for item in items):
                unread.append(message)
            # The Responses API lists each call of one output as an item of its own, with no role.
            if request and is_output and role is None:
                output += items
            elif is_output:
                output = items
                request = Seen("request", self.name, items=output, started_ns=self._time(message))
                request.model = label(message.get("model"))
                request.usage = read_usage(first(message, *_USAGE_KEYS)) or usage_beside(message)
                yield request
            elif items:
                request = None
                yield Seen("turn", self.name, items=items, started_ns=self._time(message))

    def _time(self, message: dict[str, Any]) -> int | None:
        return parse_time(first(message, *_TIME_KEYS), self.options.timezone, self.dates)


def _is_message(message: Any) -> bool:
    """Whether it says who speaks, in the way of any provider or framework."""
    if not isinstance(message, dict) or "role" in message:
        return True  # What is no object is rejected by name.
    kind = read_keyword(first(message, "type", "kind"))
    return kind in ("constructor", "request", "response", "ai", "human", "assistant") or kind.endswith("_call")


def _is_users(message: Document) -> bool:
    return "content" in message and message.get("type") in (None, "user", "system")


class BareMessages(Conversations):
    """Messages in an array, or one a line: a conversation for each array, file or conversation id."""

    is_stateless = False

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._messages: dict[str | None, list[Document]] = {}

    def recognises(self, document: Document) -> bool:
        if "role" in document and "arguments" not in document:
            return not document.keys().isdisjoint(("content", "parts", "tool_calls", "function_call"))
        kind = document.get("type")
        return bool(self._messages) and (kind == "reasoning" or str(kind).endswith(("_call", "_call_output")))

    def read(self, document: Document) -> Records:
        with suppress(AmbiguousDate):  # A later line may show its order.
            self._time(document)  # A bad one rejects its own line, and not the whole conversation later.
        self._messages.setdefault(read_name(find_fields(document).get("conversation")), []).append(document)
        return ()

    def end_array(self) -> Records:
        held, self._messages = self._messages, {}
        for conversation_id, messages in held.items():
            # Named after how it opens, so that it is the same conversation when the file has grown.
            opening = next((index for index, each in enumerate(messages) if each.get("role") == "assistant"), 0)
            name = conversation_id or content_key(messages[: opening + 1])[:16]
            try:
                yield from super().read({"id": name, "messages": messages})
            except BadRecord as fault:
                yield fault

    def finish(self) -> Records:
        return self.end_array()
