"""What a call's arguments hold: their fields, any statement to run, and how they break the schema."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from toolsift_ingest.match.actions import PAYLOAD_KEYS
from toolsift_ingest.read.messages.values import mapping, parse_json
from toolsift_queries.patterns.schemas import Violation, normalise, violations
from toolsift_queries.patterns.texts.values import Leaf, fold, form, keyed_lines, leaves, spell, subject
from toolsift_queries.patterns.vocabulary import listed, role_of

MAX_FIELDS = 60
VALUE_CHARACTERS = 600

_LESSER_KEYWORDS = ("format", "null", "unlisted")
_OPEN_KEYWORDS = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")
_IS_QUERY_LANGUAGE = re.compile(
    r"\s*(?:(?:--|/\*)|\(?select\s.*(?:from\s|\()|with\s+(?:recursive\s+)?\w+\s+as\b|insert\s+\w*\s*into|update\s+\S+\s+set"
    r"|delete\s+from|(?:create|alter|drop)\s+(?:\w+\s+){0,3}(?:table|index|view|function|trigger|role|policy)"
    r"|explain\s+(?:analyze|select|\()|pragma\s|match\s*\(|(?:query|mutation)\b[^{]{0,200}\{)",
    re.IGNORECASE | re.DOTALL,
).match
_OPENS_YAML = re.compile(r"(?:---\n)?(?:\w+:(?: \S+)?\n){2}").match
_LOOKS_LIKE_CODE = re.compile(r"[(=\n]|[a-z] \S").search
_SED = re.compile(r"""\bsed\s+-\w*i.*?["']s([/|#])([^\\*^$\[]+?)\1(.*?)\1\w*["']\s+(\S+)""").search


class Field(NamedTuple):
    """A row of argument_fields, after its key."""

    path: str
    subject: str
    role: str | None
    value: str
    folded: str
    kind: str
    shape: str


class Summary(NamedTuple):
    """A row of argument_summaries, after its key."""

    is_object: bool
    essence: str | None = None
    statement: str | None = None
    is_schema_checked: bool = False
    parameter: str | None = None
    keyword: str | None = None
    violation: str | None = None


def read(text: str, action: str | None, is_dispatched: bool, *schemas: str | None) -> tuple[Summary, list[Field]]:
    """`schemas` are those of the tool and of a dispatcher's target."""
    outer = parse_json(text) if text.strip() else {}
    if not isinstance(outer, dict):
        return Summary(False), [_field(Leaf(("",), text), None)]
    arguments = next((mapping(outer[key]) for key in PAYLOAD_KEYS if key in outer), outer) if is_dispatched else outer
    found = _check(schemas[0], outer)
    if is_dispatched and not found:
        found = _check(schemas[1], arguments) if arguments is not outer else None
    fields = list(_fields(arguments, action))
    statement = " ".join(each.value for each in fields if each.role in ("statement", "command", "program")) or None
    essence = None
    if statement:  # What a model says about a command changes nothing that runs.
        essence = repr([value for key, value in arguments.items() if _role(key) not in ("option", "prose")])
    worst = min(found, key=lambda each: each.keyword in _LESSER_KEYWORDS) if found else (None, None, None)
    return Summary(True, essence, statement, found is not None, *worst), fields


def _role(key: str) -> str | None:
    return role_of(key, "parameters")


def _is_manifest(key: str, value: Any) -> bool:
    return type(value) is str and _role(key) is None and _OPENS_YAML(value) is not None


def _fields(arguments: dict[str, Any], action: str | None) -> Iterator[Field]:
    # The keys of a YAML document stand in place of the parameter that holds it.
    opened = {key: value for key, value in arguments.items() if not _is_manifest(key, value)}
    for key in sorted(arguments.keys() - opened.keys()):
        opened |= keyed_lines(arguments[key])
    for leaf in islice(leaves(opened), MAX_FIELDS):
        path, value = leaf
        if not path or (action is not None and value == action):
            continue
        role = _role(path[-1])
        if len(path) > 1 and path[0] == "display":
            role = "option"
        elif role == "value" and len(path) == 1:
            named = (arguments[key] for key in listed("parameters", "field") if type(arguments.get(key)) is str)
            leaf = Leaf((next(named, path[0]),), value)
        elif type(value) is not str or len(path) > 2:
            role = None if role in ("statement", "command", "program") else role
        elif role == "query" and _IS_QUERY_LANGUAGE(value[:VALUE_CHARACTERS]):
            role = "statement"
        elif (path[-1] == "code" or role == "program") and value != "":
            role = "program" if _LOOKS_LIKE_CODE(value) else "id"
        elif role == "command" and (sed := _SED(value[:VALUE_CHARACTERS])):
            parts = zip(("old", "new", "name"), sed.groups()[1:], strict=True)
            yield from (_field(Leaf(path, part), its_role) for its_role, part in parts)
        yield _field(leaf, role)


def _field(leaf: Leaf, role: str | None) -> Field:
    text = spell(leaf.value)[:VALUE_CHARACTERS]
    return Field(".".join(leaf.path), subject(leaf.path), role, text, fold(text), *form(leaf.value))


def _check(schema: str | None, arguments: dict[str, Any]) -> list[Violation] | None:
    found = violations(schema, arguments) if schema else None
    if found is None:
        return None
    names, required = _parameters(schema)
    # Models send null for a parameter that they mean to leave out, and most servers take it so.
    left_out = {name for name, value in arguments.items() if value is None} - required if found else ()
    found = [each._replace(keyword="null") if each.parameter in left_out else each for each in found]
    return found + [Violation(name, "unlisted", "") for name in sorted(arguments.keys() - names) if names]


@lru_cache(maxsize=4096)
def _parameters(schema: str) -> tuple[frozenset[str], frozenset[str]]:
    """The parameters that a schema lists, or none if it invites others; and those that it requires."""
    parsed = normalise(mapping(schema))
    names = mapping(parsed.get("properties")) if parsed.keys().isdisjoint(_OPEN_KEYWORDS) else ()
    required = parsed.get("required")
    return frozenset(names), frozenset(map(str, required) if isinstance(required, list) else ())
