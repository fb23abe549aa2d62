"""Finds the operation inside a merged tool, and the tool behind a dispatcher."""

import re
from functools import lru_cache
from typing import Any


def _either_case(*keys: str) -> tuple[str, ...]:
    return (*keys, *map(str.capitalize, keys))


# Parameters that always select an operation, and those that do so only when their values are verbs.
ACTION_KEYS = _either_case("action", "operation", "op", "subcommand", "do", "accion", "acao", "aktion", "operacion")
VERB_KEYS = _either_case("type", "method", "command", "mode", "verb", "kind")
TARGET_KEYS = ("tool_name", "toolName", "tool", "tool_slug", "tool_id", "capability", "function_name")
NAME_KEYS = ("name", "id")
SERVER_KEYS = ("server_name", "serverName", "server", "server_id")
PAYLOAD_KEYS = ("arguments", "params", "args", "parameters", "input", "tool_input", "tool_args", "tool_arguments")
RUN_WORDS = frozenset({"execute", "exec", "invoke", "call", "run", "dispatch", "use"})
TOOL_WORDS = frozenset({"tool", "capability", "function", "operation", "action"})
VERBS = frozenset(
    "add append archive cancel close create delete describe edit fetch find get help insert list move patch post put "  # noqa: SIM905
    "query read remove rename replace run search send set start stop undo update upsert view write".split()
)

_SELECTING_KEYS = frozenset(ACTION_KEYS + VERB_KEYS + TARGET_KEYS)
_NAMING_KEYS = frozenset(NAME_KEYS)
_LABEL = re.compile(r"[^\W\d][\w.:/-]{0,127}").fullmatch
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall

TARGET, POSSIBLE_TARGET, TARGET_SERVER = "@tool", "@name", "@server"


@lru_cache(maxsize=8192)
def words(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _WORDS(name))


def selectors(tool: str | None, arguments: dict[str, Any]) -> dict[str, str]:
    """The arguments that may select something, by parameter, or by role for a dispatcher."""
    tool = tool or ""
    if _SELECTING_KEYS.isdisjoint(arguments) and (
        _NAMING_KEYS.isdisjoint(arguments) or RUN_WORDS.isdisjoint(words(tool))
    ):
        return {}
    found = {key: arguments[key] for key in ACTION_KEYS + VERB_KEYS if _is_label(arguments.get(key))}
    runs, has_payload = not RUN_WORDS.isdisjoint(words(tool)), any(key in arguments for key in PAYLOAD_KEYS)
    if (runs or has_payload) and (target := _first_name(arguments, TARGET_KEYS)):
        found[TARGET] = target
    elif runs and (target := _first_name(arguments, NAME_KEYS)):
        if not TOOL_WORDS.isdisjoint(words(tool)):
            found[TARGET] = target
        elif has_payload:
            found[POSSIBLE_TARGET] = target
    if (TARGET in found or POSSIBLE_TARGET in found) and (server := _first_name(arguments, SERVER_KEYS)):
        found[TARGET_SERVER] = server
    return found


def action_parameter(schema: dict[str, Any]) -> tuple[str, list[str]] | None:
    """The parameter that selects a merged tool's operation, with the operations that it lists."""
    properties = schema.get("properties")
    for key in ACTION_KEYS + VERB_KEYS:
        parameter = properties.get(key) if isinstance(properties, dict) else None
        if isinstance(parameter, dict) and isinstance(parameter.get("enum"), list):
            choices = [choice for choice in parameter["enum"] if isinstance(choice, str)]
            if key in ACTION_KEYS or 2 * sum(map(_is_verb, choices)) >= len(choices) > 1:
                return key, choices
    return None


def action_of(found: dict[str, str], parameter: str | None) -> str | None:
    """`parameter` is the schema's, where it has one."""
    if parameter:
        return found.get(parameter)
    named = (found[key] for key in ACTION_KEYS if key in found)
    verbs = (found[key] for key in VERB_KEYS if key in found and _is_verb(found[key]))
    return next(named, None) or next(verbs, None)


def _is_verb(value: str) -> bool:
    return not VERBS.isdisjoint(words(value))


def _is_label(value: object) -> bool:
    return isinstance(value, str) and _LABEL(value) is not None


def _first_name(arguments: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((value for key in keys if isinstance(value := arguments.get(key), str) and 0 < len(value) <= 128), None)
