"""Claude Code: session and subagent transcripts, and the output of `claude -p --output-format stream-json`."""

from typing import Any

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.fields import find_fields
from toolsift_ingest.read.formats.labels import content_key, read_keyword
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.messages import read_menu, read_messages, read_usage
from toolsift_ingest.read.messages.values import first, label, mapping
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.records import Definition, Item, Menu, Observation, Seen
from toolsift_ingest.times import parse_time

_MESSAGE_TYPES = ("user", "assistant")
# The lines that name no session, and a key of each.
_SESSIONLESS = {"summary": "leafUuid", "file-history-snapshot": "messageId", "file-history-delta": "messageId"}
# The bookkeeping that may come before a file's first message.
_OPENING_TYPES = frozenset(
    {"system", "attachment", "progress", "queue-operation", "permission-mode", "mode", "last-prompt", "worktree-state"}
    | {"custom-title", "ai-title", "agent-name", "agent-setting", "agent-color"}
)
_OTHER_FORMATS = ("messages", "role", "request", "response", "jsonrpc")
_NO_MODEL = "<synthetic>"  # Marks a message that Claude Code wrote itself, such as an API error.
# How the text starts that Claude Code sends in the user's name.
_INJECTED = ("<system-reminder>", "<local-command-", "<command-", "<task-notification>", "<bash-std")


class ClaudeCode(Reader):
    """Each block of a response is a line of its own. They share the message's id, by which they are joined later."""

    name = "claude-code"
    is_stateless = False

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._menus: dict[tuple[str | None, str | None], Menu | None] = {}
        self._sidechains: dict[Any, str] = {}
        self._has_started = False
        self._time_ns: int | None = None  # Stream output dates only some of its lines.

    def recognises(self, document: Document) -> bool:
        kind = document.get("type")
        if not isinstance(kind, str):
            return False
        if kind in _SESSIONLESS:
            return _SESSIONLESS[kind] in document
        if kind in _MESSAGE_TYPES and isinstance(document.get("message"), dict):
            return True
        if "uuid" in document and ("isSidechain" in document or "parent_tool_use_id" in document):
            return True
        # Most releases add a kind of bookkeeping line, but a team's own log may also have a type and a session.
        is_expected = self._has_started or kind in _OPENING_TYPES
        if not is_expected or first(document, "sessionId", "session_id") is None:
            return False
        return document.keys().isdisjoint(_OTHER_FORMATS) and "tool" not in find_fields(document, self.options.fields)

    def read(self, document: Document) -> Records:
        self._has_started = True
        session, thread = label(first(document, "sessionId", "session_id")), self._thread(document)
        role = read_keyword(document["type"])
        if role in _MESSAGE_TYPES:
            return self._read_message(document, role, session, thread)
        if "role" in mapping(document.get("message")) and role != "system":
            raise BadRecord("it holds a message, but its type is not user or assistant")
        if document.get("subtype") == "init":
            self._menus[session, thread] = read_menu(document.get("tools"))
        elif isinstance(change := document.get("attachment"), dict) and change.get("type") == "deferred_tools_delta":
            self._menus[session, thread] = _change_deferred(self._menus.get((session, thread)), change)
        return ()

    def _thread(self, line: Document) -> str:
        thread = label(first(line, "agentId", "parent_tool_use_id"))
        if thread or line.get("isSidechain") is not True:
            return thread or "main"  # Named, so that a subagent's replay of a response cannot claim it.
        # Early versions keep subagents in the session's file, each a chain of lines from a root of its own.
        thread = self._sidechains.get(line.get("parentUuid")) or label(line.get("uuid")) or "sidechain"
        self._sidechains[line.get("uuid")] = thread
        return thread

    def _read_message(self, line: Document, role: str, session: str | None, thread: str | None) -> list[Observation]:
        message = line.get("message")
        if not isinstance(message, dict):
            raise BadRecord('its "message" is not an object')
        if message.get("model") == _NO_MODEL or line.get("isApiErrorMessage"):
            return []
        self._time_ns = parse_time(line.get("timestamp"), self.options.timezone) or self._time_ns
        items = read_messages({"role": role, "content": message.get("content")})
        seen: Observation = Seen(
            "request" if role == "assistant" else "turn",
            self.name,
            content_key([session, first(line, "uuid", "timestamp"), message]),
            started_ns=self._time_ns,
            items=items,
            conversation_id=session,
            agent=self.options.agent or self.name,
            service_version=label(line.get("version")),
            thread=thread,
        )
        if role == "assistant":
            seen.model, seen.provider = label(message.get("model")), "anthropic"
            seen.response_id = label(message.get("id")) or label(line.get("requestId"))
            seen.usage = read_usage(message.get("usage"))
            seen.menu = self._menus.get((session, thread))
        else:
            is_injected = bool(line.get("isMeta") or line.get("isCompactSummary") or line.get("isSynthetic"))
            seen.items = [_as_system(item, is_injected) for item in items]
        return [seen]


def _as_system(item: Item, is_injected: bool) -> Item:
    """Text that no person typed must not start a turn, nor pass for a correction."""
    if item.kind == "user" and (is_injected or (isinstance(item.content, str) and item.content.startswith(_INJECTED))):
        return Item("system", item.content)
    return item


def _change_deferred(menu: Menu | None, change: Document) -> Menu:
    """The log names the deferred tools and never the resident ones, so the menu is partial."""
    tools = {definition.name: definition for definition in menu.definitions} if menu else {}
    for name in map(label, change.get("addedNames") or ()):
        if name:
            tools[name] = Definition(name, is_deferred=True)
    for name in change.get("removedNames") or ():
        tools.pop(name, None)
    return Menu(tuple(tools.values()), is_partial=True)
