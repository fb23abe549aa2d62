"""Recorded input schemas, made into JSON Schema and checked against arguments. Nothing is ever fetched."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from toolsift_ingest.masking import MASK

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

TYPE_ALIASES = {
    "object": "dict map hashmap mapping struct",
    "array": "list tuple set arraylist sequence",
    "number": "float double decimal",
    "integer": "int long int32 int64",
    "string": "str text char",
    "boolean": "bool",
    "null": "none nonetype",
}
_TYPES = {alias: name for name, aliases in TYPE_ALIASES.items() for alias in (name, *aliases.split())}
_ANY_TYPES = {"any", "type_unspecified", ""}
_NAMED_SCHEMAS = {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}
_INNER_SCHEMAS = {
    "items",
    "prefixItems",
    "additionalProperties",
    "anyOf",
    "oneOf",
    "allOf",
    "not",
    "if",
    "then",
    "else",
}


class Violation(NamedTuple):
    parameter: str | None  # A dotted path without list positions. None for the arguments as a whole.
    keyword: str  # The JSON Schema keyword that failed, such as `required` or `enum`.
    message: str


def normalise(schema: Any) -> Any:
    """The schema with type aliases (`dict`, `float`, `STRING`) and OpenAPI's `nullable` spelt as JSON Schema does."""
    if isinstance(schema, list):
        return [normalise(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    # SDKs that dump their own schema classes write null for every keyword that is not set.
    result = {key: value for key, value in schema.items() if value is not None or key in ("const", "default")}
    for key in result.keys() & _INNER_SCHEMAS:
        result[key] = normalise(result[key])
    for key in result.keys() & _NAMED_SCHEMAS:
        if isinstance(result[key], dict):
            result[key] = {name: normalise(inner) for name, inner in result[key].items()}
    declared = result.get("type")
    names = [str(name).lower() for name in (declared if isinstance(declared, list) else [declared])]
    if declared is not None and _ANY_TYPES.intersection(names):
        del result["type"]
    elif declared is not None:
        types = list(dict.fromkeys(_TYPES.get(name, name) for name in names + ["null"] * bool(result.get("nullable"))))
        result["type"] = types[0] if len(types) == 1 else types
    return result


def schema_error(schema: dict[str, Any]) -> str | None:
    """Why a schema cannot be used even when normalised, or None if it can."""
    compiled = _compile(msgspec.json.encode(schema).decode())
    return compiled if isinstance(compiled, str) else None


def violations(schema: dict[str, Any] | str, arguments: Any) -> list[Violation] | None:
    """How parsed arguments fail a schema, given parsed or as JSON. None means not checked: the schema is invalid."""
    validator = _compile(schema if isinstance(schema, str) else msgspec.json.encode(schema).decode())
    if isinstance(validator, str):
        return None
    try:
        if validator.is_valid(arguments):
            return []
        found = {each for error in validator.iter_errors(arguments) for each in _describe(error)}
    except ValueError:  # Nested more deeply than the validator goes.
        return None
    return sorted(found, key=lambda each: (each.parameter or "", each.keyword, each.message))


@lru_cache(maxsize=4096)
def _compile(schema: str) -> Validator | str:
    import jsonschema_rs

    try:
        normalised = normalise(msgspec.json.decode(schema))
        return jsonschema_rs.validator_for(normalised, validate_formats=True, retriever=_refuse_fetch)
    except (ValueError, RecursionError, jsonschema_rs.ReferencingError) as error:
        return str(error).partition("\n")[0]


def _refuse_fetch(uri: str) -> Any:
    raise ValueError("references outside the schema are not followed")


def _describe(error: ValidationError) -> Iterator[Violation]:
    keyword = str(error.kind.name)
    path = [step for step in error.instance_path if isinstance(step, str)]
    details = error.kind.as_dict()
    if keyword == "required":
        names = [details["property"]]
    elif keyword in ("additionalProperties", "unevaluatedProperties"):
        names = details["unexpected"]
    elif MASK in str(error.instance):
        return
    else:
        yield Violation(".".join(path) or None, keyword, error.message)
        return
    for name in names:
        yield Violation(".".join([*path, name]), keyword, error.message)
