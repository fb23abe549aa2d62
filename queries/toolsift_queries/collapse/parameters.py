"""Joins the parameters of several tools into one list that accepts whatever any of them did."""

import json
from collections import defaultdict
from collections.abc import Mapping
from copy import deepcopy

from toolsift_ingest.tokens.rendering import subschemas
from toolsift_queries.collapse.tool import Schema, Tool
from toolsift_queries.collapse.words import CAUTION, STEERING, overlap, sentences, terms

SAME_MEANING = 0.25  # The overlap of words from which two descriptions of a parameter say the same.
MAX_MEANINGS = 3
NOTES = ("description", "default", "examples")


def shared_parameters(tools: Mapping[str, Tool], *, is_read: bool) -> tuple[dict[str, Schema], list[str]]:
    """The parameters of tools given by action, and the names of those whose schemas disagree."""
    versions: dict[str, dict[str, Schema]] = defaultdict(dict)
    for action, tool in tools.items():
        for name, schema in plain_parameters(tool).items():
            versions[name][action] = schema
    properties, differing = {}, []
    for name, by_action in versions.items():
        shapes: dict[str, tuple[Schema, list[str]]] = {}
        for action, bare in without(by_action, *NOTES).items():
            whole = {key: value for key, value in by_action[action].items() if key not in NOTES}
            shapes.setdefault(json.dumps(bare, sort_keys=True), (whole, []))[1].append(action)
        if len(shapes) > 1:
            differing.append(name)
        properties[name] = _either(list(shapes.values())) | _notes(by_action, is_read)
    return properties, differing


def plain_parameters(tool: Tool) -> dict[str, Schema]:
    """Without the titles that generators give each field, and what holds only in the tool's own schema."""
    return without(tool.parameters, "title", "$schema", "$id", "x-mcp-header")


def without(properties: Mapping[str, Schema], *keywords: str) -> dict[str, Schema]:
    copied = deepcopy(dict(properties))
    for schema in subschemas(list(copied.values())):
        for keyword in keywords:
            schema.pop(keyword, None)
    return copied


def cautions(text: str) -> list[str]:
    return [each for each in sentences(text) if CAUTION.search(each) or STEERING.search(each)]


def _either(versions: list[tuple[Schema, list[str]]]) -> Schema:
    """Each version is a schema and the actions that take it."""
    shapes = [shape for shape, _ in versions]
    if len(shapes) == 1:
        return shapes[0]
    kind = shapes[0].get("type")
    if kind not in ("string", "integer", "number", "boolean") or any(shape.get("type") != kind for shape in shapes):
        labelled = [shape | {"description": f"For {', '.join(actions)}"} for shape, actions in versions]
        return {"anyOf": labelled} if all(shapes) else {}
    if all("enum" in shape for shape in shapes):
        values = {json.dumps(value): value for shape in shapes for value in shape["enum"]}
        return {"type": kind, "enum": list(values.values())}
    return {key: value for key, value in shapes[0].items() if all(shape.get(key) == value for shape in shapes)}


def _notes(by_action: dict[str, Schema], is_read: bool) -> Schema:
    """One description for each meaning of the name, what else a caller must know, and a default that all agree on."""
    described = [
        (str(schema["description"]), action) for action, schema in by_action.items() if schema.get("description")
    ]
    meanings: dict[str, list[str]] = {}
    for text, action in sorted(described, key=lambda each: len(each[0])):
        same = (known for known in meanings if known == text or overlap(terms(known), terms(text)) >= SAME_MEANING)
        meanings.setdefault(next(same, text), []).append(action)
    notes: Schema = {}
    commonest = sorted(meanings.items(), key=lambda each: -len(each[1]))[:MAX_MEANINGS]
    parts = [text if len(meanings) == 1 else f"{', '.join(actions)}: {text.rstrip('.')}" for text, actions in commonest]
    warned: dict[str, list[str]] = {}
    for text, action in described:
        told = next((known for known, actions in commonest if action in actions), "")
        for sentence in dict.fromkeys(cautions(text) + ([] if is_read else sentences(text)[1:])):
            if sentence not in told:
                warned.setdefault(sentence, []).append(action)
    parts += [f"{', '.join(actions)}: {sentence}" for sentence, actions in warned.items()]
    if parts:
        notes["description"] = "; ".join([*(part.rstrip(".") for part in parts[:-1]), parts[-1]])
    defaults = [schema.get("default") for schema in by_action.values()]
    if defaults[0] is not None and defaults.count(defaults[0]) == len(defaults):
        notes["default"] = defaults[0]
    return notes
