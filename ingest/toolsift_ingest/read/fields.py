"""The names that teams give to the fields of their own logs."""

import re
from functools import lru_cache
from typing import Any

from toolsift_ingest.read.messages.values import parse_json

# Each field's spellings, the surest first. Letter case and separators do not matter, and "tool name" is also
# {"tool": {"name": ...}}. The fields' own names are the keys of `[fields]` in toolsift.toml.
SPELLINGS: dict[str, str] = {
    "tool": "tool, tool name, tool call name, call name, function, function name, gen ai tool name, name",
    "arguments": (
        "arguments, tool arguments, tool call arguments, function arguments, args, tool args, tool input, input, "
        "inputs, params, tool params, parameters, tool parameters, call arguments, call args, function args, "
        "gen ai tool call arguments"
    ),
    "result": (
        "result, tool result, tool output, tool response, output, outputs, response, return value, observation, "
        "gen ai tool call result"
    ),
    "error": "error, error message, error msg, tool error, exception, err",
    "is_error": "is error, failed, errored, has error",
    "status": "status, outcome, status code",
    "success": "success, succeeded, is success, ok",
    "call_id": "call id, tool call id, tool use id, gen ai tool call id, id",
    "conversation": (
        "conversation, conversation id, conv id, gen ai conversation id, session, session id, thread id, chat id"
    ),
    "run": "run id, trace id",
    "time": (
        "started at, start time, timestamp, time, start, ts, created at, created, called at, datetime, date time, "
        "event time, request time, time ms, timestamp ms, asctime, at"
    ),
    "date": "date, day",
    "end_time": "end time, ended at, finished at, completed at, end",
    "duration_ms": "duration ms, latency ms, elapsed ms, response ms",
    "duration_s": "duration s, duration sec, duration seconds, latency s, latency sec, latency seconds, elapsed s",
    "server": "server, server name, mcp server, mcp server name, tool server, server info name",
    "agent": "agent, agent name, gen ai agent name",
    "subagent": "subagent, subagent id",
    "model": "model, model name, model id, gen ai request model",
    "provider": "provider, custom llm provider",
    "service": "service, service name",
    "service_version": "service version, app version, agent version, release",
    "environment": "environment, env, deployment environment",
    "flow": "flow, workflow, phase",
    "project": "project, project name",
    "passed": "passed, resolved, solved, correct, is correct, task success, conversation success",
    "reward": "reward, reward info reward",
    "score": "score",
}
# Objects whose keys count as the record's own, unless the record has the field itself.
_GROUPS = frozenset(
    {"metadata", "meta", "context", "extra", "attributes", "labels", "fields", "data", "payload", "requestmetadata"}
)
_NESTED_RANK = 100
_WHOLE_OBJECTS = ("arguments", "result", "error")
# Inside a group, these name the group's subject and not the call.
_TOO_COMMON = frozenset({"name", "id"})
_SEPARATORS = re.compile(r"[\s_.@$()\[\]-]+")
_TIME_OF_DAY = re.compile(r"\s*\d\d?:\d\d")
_FIELD_OF = {
    spelling.replace(" ", ""): (field, rank)
    for field, spellings in SPELLINGS.items()
    for rank, spelling in enumerate(spellings.split(", "))
}


@lru_cache(maxsize=4096)
def _squeeze(key: str) -> str:
    return _SEPARATORS.sub("", key).lower()


def field_named(key: str) -> str | None:
    return _FIELD_OF.get(_squeeze(key[:64]), (None,))[0]


def find_fields(document: dict[str, Any], paths: dict[str, str] | None = None) -> dict[str, Any]:
    """The fields that the document has a value for. `paths` says where some are, and then no other place is tried."""
    best: dict[str, tuple[int, Any]] = {}

    def offer(name: str, value: Any, penalty: int) -> bool:
        field, rank = _FIELD_OF.get(name, ("", 0))
        if not field or (isinstance(value, dict | list) and field not in _WHOLE_OBJECTS):
            return False
        if value is not None and (field not in best or rank + penalty < best[field][0]):
            best[field] = (rank + penalty, value)
        return True

    for key, value in document.items():
        name = _squeeze(key[:64])
        if name in _GROUPS and isinstance(value, str):  # A table holds an object as text.
            value = parse_json(value)
        if not offer(name, value, 0) and isinstance(value, dict):
            for inner_key, inner in value.items():
                inner_name = _squeeze(inner_key[:64])
                if name not in _GROUPS:
                    offer(name + inner_name, inner, 0)
                elif inner_name not in _TOO_COMMON:
                    offer(inner_name, inner, _NESTED_RANK)
    found = {field: value for field, (_, value) in best.items()}
    for field, path in (paths or {}).items():
        found.pop(field, None)
        if (value := _follow(document, path)) is not None:
            found[field] = value
    if date := found.pop("date", None):  # A spreadsheet may keep the day and the time of day apart.
        time = found.get("time")
        found["time"] = f"{date} {time}" if _TIME_OF_DAY.match(str(time)) else time or date
    return found


def _follow(value: Any, path: str) -> Any:
    """The value at a dotted path. A key may itself hold dots, and a number picks from a list."""
    if isinstance(value := parse_json(value), list):
        value = {str(index): entry for index, entry in enumerate(value)}
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    for key, inner in value.items():
        if key.lower() == path.lower():
            return inner
        if path.lower().startswith(f"{key.lower()}.") and (found := _follow(inner, path[len(key) + 1 :])) is not None:
            return found
    return None
