"""Writes the definition of the tool that would replace a group or a chain."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import count

from toolsift_ingest.records import Definition
from toolsift_ingest.tokens.count import count_tokens
from toolsift_ingest.wording import counted
from toolsift_queries.collapse.merges import subject_of
from toolsift_queries.collapse.parameters import shared_parameters, without
from toolsift_queries.collapse.settings import Style
from toolsift_queries.collapse.tool import Schema, Tool, new_tool
from toolsift_queries.collapse.traits import Traits
from toolsift_queries.collapse.words import CAUTION, PREPOSITIONS, STEERING, joined, sentences, singular, stems
from toolsift_queries.patterns.vocabulary import name_words

MAX_NAME = 64  # What OpenAI accepts.
HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


@dataclass
class Draft:
    tool: Tool
    gives_up: str
    selector: str | None = None
    actions: dict[str, str] = field(default_factory=dict)  # By the tool_id that each replaces.
    help: str | None = None


def draft_merge(members: list[Traits], style: Style, taken: Collection[str], name: str | None = None) -> Draft:
    """A past call to a member is `{selector: action, **arguments}` to the draft, and stays valid."""
    tools = [each.tool for each in members]
    subject = subject_of(members)
    if members[0].namespace and not any(set(subject).intersection(each.nouns) for each in members):
        subject = []  # The prefix names it better than an id parameter does.
    actions = _action_names(members, subject)
    properties, differing = shared_parameters(dict(zip(actions, tools, strict=True)))
    selector = first_free((style, "operation", "op"), properties)
    always = [name for name in tools[0].required if all(name in tool.required for tool in tools)]
    loosened = sorted({name for tool in tools for name in tool.required} - set(always))
    losses = [f"The handler must check {joined(loosened)}, which only some actions require."] if loosened else []
    if differing:
        losses.append(f"The schema of {joined(differing)} differs by action, and the draft accepts any of them.")
    losses.append("Permissions and approvals can no longer be set for each action by tool name.")

    if style == "type":
        actions = ["show_help" if action == "help" else action for action in actions]
        lead = f"{_purpose(members, subject)} `{selector}` picks the operation."
        description = f"{lead} If unsure of its arguments, call with {selector}=help first."
        properties, choices, required = without(properties, "description"), ["help", *actions], [selector]
        losses.append(f"Only `{selector}` is required, and the model learns the rest from a call for help.")
        help_text = "\n\n".join(_help(selector, action, tool) for action, tool in zip(actions, tools, strict=True))
    else:
        gists, notes, dropped = _gists(tools)
        everywhere = [name for name in properties if all(name in tool.parameters for tool in tools)]
        lines = [
            f"- {action}{_signature(tool, always, everywhere)}{': ' if gist else ''}{gist}"
            for action, tool, gist in zip(actions, tools, gists, strict=True)
        ]
        description = "\n".join([f"{_purpose(members, subject)} `{selector}` is one of:", *lines, *notes])
        choices, required, help_text = actions, [selector, *always], None
        losses += _dropped_prose(dropped)

    schema = _object({selector: {"type": "string", "enum": choices}} | properties, required, tools)
    definition = _definition(
        name or _name(members, _merge_wordings(members, subject), taken), description, schema, tools
    )
    by_tool = dict(zip((tool.tool_id for tool in tools), actions, strict=True))
    return Draft(new_tool(definition, tools[0].server), " ".join(losses), selector, by_tool, help_text)


def draft_chain(members: list[Traits], carried: list[list[str]], taken: Collection[str]) -> Draft:
    """`carried` holds, for each tool after the first, the parameters that the handler fills from earlier results."""
    tools = [each.tool for each in members]
    filled = [[], *carried]
    properties, _ = shared_parameters({tool.name: tool for tool in tools}, dict(zip(tools, filled, strict=True)))
    needed = (name for tool, known in zip(tools, filled, strict=True) for name in tool.required if name not in known)
    gists, notes, dropped = _gists(tools)
    lines = [f"{number}. {gist or tool.name}" for number, (tool, gist) in enumerate(zip(tools, gists, strict=True), 1)]
    description = "\n".join(["Does these in one call, passing ids along, and returns every result:", *lines, *notes])

    first, last = members[0], members[-1]
    if all(each.is_read for each in members):
        source = ["for", first.head] if first.head and first.head not in last.nouns else ["summary"]
        words = ["get", *(word for word in last.words if word != last.verb), *source]
    else:
        words = [*first.words, "and", *(word for word in last.words if singular(word) not in first.nouns)]
    schema = _object(properties, list(dict.fromkeys(needed)), tools)
    definition = _definition(_name(members, [words], taken), description, schema, tools)
    losses = ["The handler, not the model, picks which result to follow, and must say which step failed."]
    return Draft(new_tool(definition, tools[0].server), " ".join(losses + _dropped_prose(dropped)))


def _object(properties: dict[str, Schema], required: list[str], tools: list[Tool]) -> Schema:
    is_closed = all(tool.schema.get("additionalProperties") is False for tool in tools)
    schema = {"type": "object", "properties": properties, "required": required}
    return schema | ({"additionalProperties": False} if is_closed else {})


def _definition(name: str, description: str, schema: Schema, tools: list[Tool]) -> Definition:
    values = {hint: [tool.annotations.get(hint) for tool in tools] for hint in HINTS}
    hints = {hint: each[0] for hint, each in values.items() if each[0] is not None and each.count(each[0]) == len(each)}
    if True in values["destructiveHint"]:
        hints["destructiveHint"] = True
    is_deferred = all(tool.definition.is_deferred for tool in tools)
    return Definition(name, description, schema, hints or None, tools[0].server, is_deferred)


def _gists(tools: list[Tool]) -> tuple[list[str], list[str], list[str]]:
    """Each tool's first sentence and cautions, the cautions that several share, and the sentences left out."""
    texts = [sentences(tool.prose) for tool in tools]
    repeats = Counter(sentence for text in texts for sentence in dict.fromkeys(text[1:]))
    kept = {sentence for sentence in repeats if STEERING.search(sentence) or CAUTION.search(sentence)}
    # Advice to use one member in place of another has nothing left to steer between.
    kept -= {sentence for sentence in kept for tool in tools if len(stems(tool.name)) > 1 and tool.name in sentence}
    gists = [" ".join(text[:1] + [each for each in text[1:] if each in kept and repeats[each] == 1]) for text in texts]
    shared = [each for each, times in repeats.items() if each in kept and times > 1]
    return gists, shared, [each for each in repeats if each not in kept]


def _dropped_prose(dropped: list[str]) -> list[str]:
    size = f"{counted(len(dropped), 'sentence')} ({counted(count_tokens(' '.join(dropped)), 'token')})"
    return [f"It leaves out {size} of description: run an eval before and after."] if dropped else []


def _signature(tool: Tool, always: list[str], everywhere: list[str]) -> str:
    needed = [name for name in tool.required if name not in always]
    optional = [f"{name}?" for name in tool.parameters if name not in tool.required and name not in everywhere]
    return f"({', '.join(needed + optional)})" if needed or optional else ""


def _help(selector: str, action: str, tool: Tool) -> str:
    example = json.dumps({selector: action} | dict.fromkeys(tool.required, "..."), ensure_ascii=False)
    lines = [
        f"  {name}{' (required)' * (name in tool.required)}: {schema.get('description') or schema.get('type', 'any')}"
        for name, schema in tool.parameters.items()
    ]
    return "\n".join([f"{action}: {' '.join(tool.description.split())}", f"  {example}", *lines])


def _purpose(members: list[Traits], subject: list[str]) -> str:
    topic = " ".join(subject or members[0].namespace).capitalize()
    kind = (
        "lookups"
        if all(m.is_read for m in members)
        else "changes"
        if any(m.is_write for m in members)
        else "operations"
    )
    return f"{topic or 'Related'} {kind}."


def _shared_verb(members: list[Traits]) -> str | None:
    return members[0].verb if len({each.verb for each in members}) == 1 else None


def _merge_wordings(members: list[Traits], subject: list[str]) -> list[list[str]]:
    first, verb = members[0], _shared_verb(members)
    sides = ("actions",) if not any(m.is_read or m.is_write for m in members) else ("write", "change")
    sides = ("read", "lookup") if all(m.is_read for m in members) else sides
    topic = subject or ([] if first.namespace else _server_words(first)[:2] or list(first.nouns[:1]))
    wordings = [[*topic, side] for side in sides]
    if verb and not subject and first.tool.required:
        return [[verb, "by", *name_words(first.tool.required[0])], *wordings]
    if verb:
        return [[*topic, verb] if all(each.words[0] != verb for each in members) else [verb, *topic], *wordings]
    return [subject, *wordings] if sides == ("actions",) and first.namespace and subject else wordings


def _server_words(traits: Traits) -> list[str]:
    return [word for word in name_words(traits.tool.server or "") if word not in ("mcp", "server")]


def _action_names(members: list[Traits], subject: list[str]) -> list[str]:
    """The shortest spelling that leaves each tool a name of its own."""
    for implied in ({*subject, _shared_verb(members)}, set(subject), set()):
        rests = [[word for word in each.words if implied.isdisjoint((word, singular(word)))] for each in members]
        names = ["_".join(rest[:-1] if rest and rest[-1] in PREPOSITIONS else rest) for rest in rests]
        if all(names) and len(set(names)) == len(names):
            return names
    names = [each.tool.bare_name for each in members]
    return names if len(set(names)) == len(names) else [each.tool.tool_id for each in members]


def _name(members: list[Traits], wordings: list[list[str]], taken: Collection[str]) -> str:
    """The first wording that is free, in the style of the members' names and under their prefix."""
    sample, first = max((each.tool.bare_name for each in members), key=len), members[0]
    prefix = first.namespace if len({each.namespace for each in members}) == 1 else ()

    def spell(words: list[str]) -> str:
        if "_" not in sample and "-" not in sample and re.search("[a-z][A-Z]", sample):
            name = "".join(
                word.capitalize() if place or sample[0].isupper() else word for place, word in enumerate(words)
            )
        else:
            name = ("-" if sample.count("-") > sample.count("_") else "_").join(words)
        return (first.tool.name.removesuffix(first.tool.bare_name) + name)[: MAX_NAME - 3]

    leads = [prefix] if prefix else [(), _server_words(first)]
    return first_free([spell([*lead, *words]) for lead in leads for words in wordings], taken)


def first_free(names: Sequence[str], taken: Collection[str]) -> str:
    numbered = (f"{names[0]}_{number}" for number in count(2))
    return next((name for name in names if name not in taken), None) or next(n for n in numbered if n not in taken)
