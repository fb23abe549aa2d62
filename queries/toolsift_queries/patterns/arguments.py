"""What a call's arguments hold: once in brief for every call, and field by field for the few that rules look into."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from toolsift_ingest.match.actions import PAYLOAD_KEYS
from toolsift_ingest.read.messages.values import mapping, parse_json
from toolsift_queries.patterns.schemas import Violation, normalise, violations
from toolsift_queries.patterns.values import Leaf, fold, form, leaves, scalars, spell
from toolsift_queries.patterns.vocabulary import role_of

STATEMENT_CHARACTERS = 600

_INCIDENTAL = frozenset({"paging", "option", "dry_run"})
_CONTAINERS = frozenset({dict, list})
_LESSER_KEYWORDS = ("format", "null", "unlisted")
_PATHS = re.compile(r"[\w~-]*[./][\w./-]*\w").findall
_SED = re.compile(r"""\b(?:sed|perl)\s+-\w*i.*?["']s([/|#])(.+?)\1(.*?)\1""").search
_SETTING = re.compile(r"(?:[\w-]+ ){0,2}(?:get|set) ([\w.:/-]+)(?:[ =]([^\s\"'$]+))?", re.IGNORECASE).fullmatch
_SQL_SET = re.compile(r"\bupdate\s+\S+\s+set\s+(.*?)(?:\bwhere\b|$)", re.IGNORECASE | re.DOTALL).search
_SQL_ROWS = re.compile(r"\s*(?:update|select\b.*?\bfrom)\s+(\S+).*?\bwhere\b(.*)", re.IGNORECASE | re.DOTALL).match
_SQL_EQUALS = re.compile(r"(\w+)\s*=\s*(?:'([^']*)'|(-?[\d.]+|true|false)\b)", re.IGNORECASE).findall


class Call(NamedTuple):
    """What reading arguments depends on."""

    text: str
    action: str | None
    is_dispatched: bool
    schema: str | None
    target_schema: str | None


class Summary(NamedTuple):
    """A row of argument_summaries, after its key."""

    is_object: bool
    is_schema_checked: bool = False
    parameter: str | None = None
    keyword: str | None = None
    violation: str | None = None
    terms: str = ""
    shapes: str = ""
    roles: str = ""
    statement: str | None = None


def summarise(call: Call) -> Summary:
    outer = parse_json(call.text) if call.text.strip() else {}
    if not isinstance(outer, dict):
        return Summary(False, statement=call.text[:STATEMENT_CHARACTERS])
    arguments = _payload(outer) if call.is_dispatched else outer
    found = _check(call.schema, outer)
    if call.is_dispatched and not found:
        found = _check(call.target_schema, arguments) if arguments is not outer else None
    terms, shapes, roles, statement = [], {}, set(), None
    is_flat = _CONTAINERS.isdisjoint(map(type, arguments.values()))
    if not is_flat and any(
        type(value) is dict and role_of(key, "parameters") == "changes" for key, value in arguments.items()
    ):
        roles.add("value")
    for key, value in arguments.items() if is_flat else scalars(arguments):
        role = role_of(key, "parameters")
        if role == "position":
            role = "paging" if type(value) is int else None
        elif role == "command" and type(value) is not str:
            role = None
        elif role in ("rehearsal", "go_ahead"):
            role, value = ("dry_run", True) if value is (role == "rehearsal") else (None, value)
        if role and (role != "dry_run" or value not in (False, None, "false", "none", "")):
            roles.add(role)
        if role in _INCIDENTAL or value is None or isinstance(value, bool) or value == call.action:
            continue
        kind, shape = form(value)
        if kind == "masked":
            continue
        text = value if type(value) is str else spell(value)
        terms.append(fold(text))
        if role in ("statement", "command") or (role == "query" and not statement):
            statement = (f"{statement} {text}" if statement and role == "command" else text)[:STATEMENT_CHARACTERS]
            terms += _things_meant(statement) if role == "command" else _rows_meant(statement)
        if role != "prose" and key.isidentifier():
            shapes[key] = f"{key}\t{kind}\t{shape}"
    parameter = keyword = violation = None
    if found:
        parameter, keyword, violation = min(found, key=lambda each: each.keyword in _LESSER_KEYWORDS)
    spelt = " ".join(filter(None, terms)), "\n".join(shapes.values()), " ".join(roles)
    return Summary(True, found is not None, parameter, keyword, violation, *spelt, statement)


def fields(call: Call) -> Iterator[tuple[Leaf, str | None]]:
    """Each value with its role. What `sed` replaces, and the columns or keys that a statement sets, are values too."""
    arguments = _payload(mapping(call.text)) if call.is_dispatched else mapping(call.text)
    choices = _parameters(call.target_schema if call.is_dispatched else call.schema).choices
    for leaf in leaves(arguments):
        if isinstance(leaf.value, list) or leaf.value == call.action is not None:
            continue
        key = leaf.path[-1]
        role = role_of(key, "parameters")
        yield leaf, "choice" if key in choices and role not in _INCIDENTAL else role
        if role in ("command", "statement", "query") and isinstance(leaf.value, str):
            statement = leaf.value[:STATEMENT_CHARACTERS]
            if sed := _SED(statement):
                yield leaf._replace(value=sed[2].replace("\\", "")), "old"
                yield leaf._replace(value=sed[3].replace("\\", "")), "new"
            if role == "command" and (setting := _SETTING(statement)) and setting[2]:
                yield leaf._replace(path=(setting[1],), value=setting[2]), "column"
            if assignments := _SQL_SET(statement):
                for column, quoted, bare in _SQL_EQUALS(assignments[1]):
                    yield leaf._replace(path=(column,), value=quoted or bare), "column"


def _things_meant(command: str) -> list[str]:
    """The files that a command names, and the key that it gets or sets."""
    setting = _SETTING(command)
    return [fold(name) for name in ([setting[1]] if setting else []) + _PATHS(command)]


def _rows_meant(statement: str) -> list[str]:
    """A term that an update shares with a select of the same rows."""
    match = _SQL_ROWS(statement)
    return [fold(match[1] + match[2])] if match else []


def _payload(arguments: dict[str, Any]) -> dict[str, Any]:
    """What a dispatcher passes on to its target."""
    return next((mapping(arguments[key]) for key in PAYLOAD_KEYS if key in arguments), arguments)


def _check(schema: str | None, arguments: dict[str, Any]) -> list[Violation] | None:
    found = violations(schema, arguments) if schema else None
    if found is None:
        return None
    listed, required, _ = _parameters(schema)
    if not found and listed.issuperset(arguments):
        return found
    # Models send null for a parameter that they mean to leave out, and most servers take it so.
    found = [
        each._replace(keyword="null")
        if each.parameter not in required and arguments.get(each.parameter or "", ...) is None
        else each
        for each in found
    ]
    if listed and not listed.issuperset(arguments):
        found += [Violation(name, "unlisted", "") for name in sorted(arguments.keys() - listed)]
    return found


class _Parameters(NamedTuple):
    listed: frozenset[str]  # Empty if the schema invites others.
    required: frozenset[str]
    choices: frozenset[str]


@lru_cache(maxsize=4096)
def _parameters(schema: str | None) -> _Parameters:
    parsed = normalise(mapping(schema))
    properties, required = mapping(parsed.get("properties")), parsed.get("required")
    is_open = not parsed.keys().isdisjoint(
        {"additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"}
    )
    return _Parameters(
        frozenset(() if is_open else properties),
        frozenset(map(str, required) if isinstance(required, list) else ()),
        frozenset(name for name, inner in properties.items() if b'"enum":' in msgspec.json.encode(inner)),
    )
