"""A tool definition as the text that each provider shows its model."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from toolsift_ingest.records import Definition

# Deeper schemas are counted as JSON from there on, and a `$ref` is written out only so often: the work stays linear.
MAX_DEPTH = 24
MAX_EXPANSIONS = 3
# Gemini converts a schema to its own subset of OpenAPI, and drops the rest.
GEMINI_DROPS = frozenset({"additionalProperties", "$schema", "$defs", "definitions", "$id", "$comment"})
EMPTY: tuple[Any, ...] = ("", {}, [], None)  # Gemini 3 leaves these out too.
MARK = "1"  # Stands for a special token: a lone digit is one token and joins no neighbour.


def as_json(definition: Definition) -> str:
    shown = {"description": definition.description or "", "name": definition.name, "parameters": definition.schema}
    return _json(shown)


def as_typescript(definition: Definition) -> str:
    schema = definition.schema or {}
    argument = f"_: {_TypeScript(schema).type_of(schema, 0)}" if schema.get("properties") or "$ref" in schema else ""
    return f"{_comment(definition.description)}type {definition.name} = ({argument}) => any;\n\n"


def as_declaration(definition: Definition, left_out: tuple[Any, ...] = ()) -> str:
    """Gemini 2.5 and later: bare keys, and each string between two one-token marks."""
    schema = definition.schema or {}
    references = _References(schema)

    def write(value: Any, depth: int) -> str:
        if depth > 2 * MAX_DEPTH:
            return _json(value)
        if isinstance(value, dict):
            fields = references.expand(value).items()
            return (
                "{"
                + ",".join(
                    f"{k}:{write(v, depth + 1)}" for k, v in fields if k not in GEMINI_DROPS and v not in left_out
                )
                + "}"
            )
        if isinstance(value, list):
            return "[" + ",".join(write(part, depth + 1) for part in value) + "]"
        return f"{MARK}{value}{MARK}" if isinstance(value, str) else _json(value)

    body = write({"description": definition.description or "", "parameters": schema}, 0)
    return f"declaration:{definition.name}{body}".replace("_", MARK)  # Gemini's underscores are tokens of their own.


def as_words(definition: Definition) -> str:
    """Gemini 2.0 and earlier bill names, descriptions and listed values, and nothing for the structure."""

    def words() -> Iterator[str]:
        yield from (definition.name, definition.description or "")
        for schema in subschemas(definition.schema):
            for keyword in ("properties", "required", "enum"):
                if isinstance(listed := schema.get(keyword), dict | list):
                    yield from map(str, listed)
            yield str(schema.get("description") or "")

    return " ".join(filter(None, words())).replace("_", MARK)


STYLES: dict[str, Callable[[Definition], str]] = {
    "json": as_json,
    "typescript": as_typescript,
    "declaration": as_declaration,
    "lean declaration": partial(as_declaration, left_out=EMPTY),
    "words": as_words,
}


def subschemas(root: Any) -> Iterator[dict[str, Any]]:
    """A schema and each one inside it. A property that is named `description` is not a description."""
    waiting = [root]
    while waiting:
        schema = waiting.pop()
        if isinstance(schema, list):
            waiting += schema
        elif isinstance(schema, dict):
            yield schema
            for keyword, value in schema.items():
                if keyword in ("properties", "patternProperties", "$defs", "definitions") and isinstance(value, dict):
                    waiting += value.values()
                elif keyword not in ("default", "const", "enum", "examples"):
                    waiting.append(value)


class _References:
    def __init__(self, root: dict[str, Any]) -> None:
        self.expansions: Counter[str] = Counter()
        self.targets = {
            f"#/{section}/{name}": schema
            for section in ("$defs", "definitions")
            if isinstance(root.get(section), dict)
            for name, schema in root[section].items()
            if isinstance(schema, dict)
        }

    def expand(self, schema: dict[str, Any]) -> dict[str, Any]:
        reference = schema.get("$ref")
        if (
            not isinstance(reference, str)
            or reference not in self.targets
            or self.expansions[reference] == MAX_EXPANSIONS
        ):
            return schema
        self.expansions[reference] += 1
        return self.targets[reference] | {key: value for key, value in schema.items() if key != "$ref"}


class _TypeScript(_References):
    def type_of(self, schema: Any, depth: int) -> str:
        if not isinstance(schema, dict):
            return "any"
        if depth > MAX_DEPTH:
            return _json(schema)
        schema = self.expand(schema)
        if isinstance(values := [schema["const"]] if "const" in schema else schema.get("enum"), list):
            return " | ".join(map(_json, values))
        if isinstance(choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"), list):
            return " | ".join(self.type_of(choice, depth + 1) for choice in choices)
        kinds = schema.get("type") or ("object" if "properties" in schema else "any")
        names = dict.fromkeys(str(kind).lower() for kind in (kinds if isinstance(kinds, list) else [kinds]))
        return " | ".join(self._named(name, schema, depth) for name in names)

    def _named(self, kind: str, schema: dict[str, Any], depth: int) -> str:
        if kind == "array":
            return f"{self.type_of(schema.get('items'), depth + 1)}[]"
        properties = schema.get("properties")
        if kind not in ("object", "dict") or not properties or not isinstance(properties, dict):
            return "number" if kind == "integer" else kind
        required = set(map(str, listed)) if isinstance(listed := schema.get("required"), list) else set()
        lines = []
        for name, value in properties.items():
            field = value if isinstance(value, dict) else {}
            # Other keywords constrain decoding and take no tokens.
            notes = "" if field.get("default") is None else f" // default: {field['default']}"
            mark = "" if name in required else "?"
            lines.append(
                f"{_comment(field.get('description'))}{name}{mark}: {self.type_of(field, depth + 1)},{notes}\n"
            )
        return f"{_comment(schema.get('description'))}{{\n{''.join(lines)}}}"


def _comment(text: Any) -> str:
    return f"// {str(text).strip()}\n" if text else ""


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
