"""A tool definition as a person reads it: its description, then a line for each parameter."""

from difflib import SequenceMatcher
from typing import Any

import msgspec
from markupsafe import Markup

from toolsift.dashboard.markup import card, cut, fields, folded, html, joined, name, preformatted, prose

PARAMETERS_SHOWN = 40
WORDS_COMPARED = 600


def definition_card(definition: str) -> Markup:
    """From MCP JSON."""
    tool = msgspec.json.decode(definition)
    return card(
        html("<b>{}</b>", name(tool["name"])),
        prose(tool.get("description") or "No description."),
        parameters(tool.get("inputSchema")),
        folded("JSON", preformatted(msgspec.json.format(definition))),
    )


def parameters(schema: Any) -> Markup:
    """Recorded schemas can be of any shape, so whatever is not as JSON Schema has it is passed over."""
    properties = _member(schema, "properties", dict)
    required = _member(schema, "required", list)
    shown = list(properties.items())[:PARAMETERS_SHOWN]
    return fields({name(key): _parameter(value, key in required) for key, value in shown})


def _parameter(schema: Any, is_required: bool) -> Markup:
    kind = _member(schema, "type", str) or " or ".join(map(str, _member(schema, "type", list)))
    values = cut(", ".join(map(str, _member(schema, "enum", list))), 300)
    traits = joined([kind, "required" if is_required else "", values and f"one of {values}"], ", ")
    return html('<span class="muted">{}</span> &ensp;{}', traits, cut(_member(schema, "description", str), 300))


def _member(schema: Any, key: str, kind: type) -> Any:
    value = schema.get(key) if isinstance(schema, dict) else None
    return value if isinstance(value, kind) else kind()


def reworded(before: str, after: str) -> Markup:
    """The new description, with the words that went struck out and the words that came marked."""
    old, new = before.split()[:WORDS_COMPARED], after.split()[:WORDS_COMPARED]
    pieces = []
    for change, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        went, came = " ".join(old[old_start:old_end]), " ".join(new[new_start:new_end])
        if change == "equal":
            pieces.append(came)
        else:
            pieces += [went and html("<del>{}</del>", went), came and html("<ins>{}</ins>", came)]
    return joined([*pieces, "…" if len(new) == WORDS_COMPARED else ""], " ")
