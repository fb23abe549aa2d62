"""A tool as the planner sees it: its newest definition, with the schema made plain."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from toolsift_ingest.records import Definition
from toolsift_ingest.tokens.definitions import definition_tokens
from toolsift_ingest.tokens.families import FAMILIES
from toolsift_ingest.tokens.rendering import subschemas
from toolsift_queries.patterns.schemas import normalise

Schema = dict[str, Any]
# References are written out so that two tools' parameters can share a schema. Past this many, the rest accept anything.
MAX_REFERENCES = 200
MAX_NESTED_REFERENCES = 8
# `name (str): text`, with the lines indented below it. Servers made from functions describe their parameters so.
_ARGUMENT_LINE = re.compile(
    r"^(?P<indent>[ \t]*+)(?:[-*] +|:param +)?`?(?P<name>\w+)`?(?: ?\([^)\n]{0,80}\))?(?: ?[:：]| -) *"
    r"(?P<text>\S.*(?:\n(?P=indent)[ \t]++\S.*)*)",
    re.MULTILINE,
)


@dataclass(frozen=True, eq=False)
class Tool:
    tool_id: str
    name: str
    bare_name: str  # Without an `mcp__server__` prefix.
    server: str | None
    definition: Definition
    prose_tokens: int = 0  # Of a stored definition, for the family of models that made most requests.
    _tokens: dict[str, int] = field(default_factory=dict, repr=False)

    @property
    def description(self) -> str:
        return self.definition.description or ""

    @property
    def annotations(self) -> dict[str, Any]:
        return self.definition.annotations or {}

    @property
    def is_defined(self) -> bool:
        """False where traces hold the name alone."""
        return self.definition.description is not None or self.definition.schema is not None

    @cached_property
    def schema(self) -> Schema:
        return _without_references(normalise(self.definition.schema or {}))

    @cached_property
    def parameters(self) -> dict[str, Schema]:
        listed = self.schema.get("properties")
        if not isinstance(listed, dict):
            return {}
        schemas = {name: schema if isinstance(schema, dict) else {} for name, schema in listed.items()}
        for line in _ARGUMENT_LINE.finditer(self.description):
            if line["name"] in schemas and not schemas[line["name"]].get("description"):
                schemas[line["name"]] = schemas[line["name"]] | {"description": " ".join(line["text"].split())}
        return schemas

    @cached_property
    def prose(self) -> str:
        """The description, without the lines of a docstring that `parameters` has taken in."""
        return _ARGUMENT_LINE.sub(lambda line: "" if line["name"] in self.parameters else line[0], self.description)

    @cached_property
    def required(self) -> list[str]:
        listed = self.schema.get("required")
        return [name for name in self.parameters if isinstance(listed, list) and name in listed]

    def tokens(self, family: str) -> int:
        """What it adds to each request of a family of models. Nothing, if that is unknown or it is held back."""
        if family not in self._tokens:
            is_sent = not self.definition.is_deferred
            self._tokens[family] = (is_sent and definition_tokens(self.definition, FAMILIES[family])) or 0
        return self._tokens[family]

    @property
    def labels(self) -> tuple[str, str, str | None]:
        """The columns that name a tool in a row: tool, tool_id and server."""
        return self.name, self.tool_id, self.server

    def as_mcp(self) -> dict[str, Any]:
        """The definition as it was recorded. Only a schema that MCP would refuse is respelt."""
        definition, schema = self.definition, self.definition.schema or {}
        if schema.get("type") != "object" or _has_foreign_types(schema):
            schema = normalise(schema) | {"type": "object"}
        fields = {
            "name": self.name,
            "description": definition.description,
            "inputSchema": schema,
            "annotations": definition.annotations,
            **(definition.extras or {}),
            "strict": definition.is_strict or None,
            "defer_loading": definition.is_deferred or None,
        }
        return {key: value for key, value in fields.items() if value is not None}


def new_tool(definition: Definition, server: str | None) -> Tool:
    name = definition.name
    return Tool(f"{server}/{name}" if server else name, name, name, server, definition)


def names_of(tools: Iterable[Tool]) -> list[str]:
    return [tool.name for tool in tools]


def _has_foreign_types(schema: Schema) -> bool:
    """As `dict` and `STRING` are."""
    kinds = (each["type"] for each in subschemas(schema) if isinstance(each.get("type"), str))
    return any(normalise({"type": kind}) != {"type": kind} for kind in kinds)


def _without_references(root: Schema) -> Schema:
    budget = iter(range(MAX_REFERENCES))

    def expand(value: Any, open_references: frozenset[str]) -> Any:
        if isinstance(value, list):
            return [expand(each, open_references) for each in value]
        if not isinstance(value, dict):
            return value
        reference = value.get("$ref")
        if not isinstance(reference, str):
            return {key: expand(each, open_references) for key, each in value.items()}
        is_new = reference not in open_references and len(open_references) <= MAX_NESTED_REFERENCES
        is_followed = is_new and next(budget, None) is not None
        siblings = {key: each for key, each in value.items() if key != "$ref"}
        return expand((_target(root, reference) if is_followed else {}) | siblings, open_references | {reference})

    plain: Schema = expand({k: v for k, v in root.items() if k not in ("$defs", "definitions")}, frozenset("#"))
    return plain


def _target(root: Schema, reference: str) -> Schema:
    found: Any = root if reference.startswith("#/") else None
    for step in reference.split("/")[1:]:
        steps = {str(place): each for place, each in enumerate(found)} if isinstance(found, list) else found
        found = steps.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(steps, dict) else None
    return found if isinstance(found, dict) else {}
