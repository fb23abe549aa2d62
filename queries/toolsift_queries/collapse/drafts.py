"""Writes the definition of the tool that would replace a group or a chain."""

import json
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from toolsift_ingest.records import Definition
from toolsift_ingest.tokens.count import count_tokens
from toolsift_ingest.wording import counted, listed
from toolsift_queries.collapse.carrying import Step
from toolsift_queries.collapse.chains import Link
from toolsift_queries.collapse.merges import subject_of
from toolsift_queries.collapse.names import action_names, draft_name, first_free, merge_wordings
from toolsift_queries.collapse.parameters import NOTES, cautions, plain_parameters, shared_parameters, without
from toolsift_queries.collapse.settings import Style
from toolsift_queries.collapse.tool import Schema, Tool, new_tool
from toolsift_queries.collapse.traits import Traits
from toolsift_queries.collapse.words import sentences, singular, stems

_HEADING = re.compile(r"\w+:").fullmatch  # Of a docstring's arguments, which the parameters have taken in.
HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


@dataclass
class Draft:
    tool: Tool
    gives_up: str
    selector: str | None = None
    actions: dict[str, str] = field(default_factory=dict)  # By the tool_id that each replaces.
    help: str | None = None
    steps: list[Step] = field(default_factory=list)  # Of a chain.


def draft_merge(members: list[Traits], style: Style, taken: Collection[str], name: str | None = None) -> Draft:
    """A past call to a member is `{selector: action, **arguments}` to the draft, and stays valid."""
    tools = [each.tool for each in members]
    subject = subject_of(members)
    if members[0].namespace and not any(set(subject).intersection(each.nouns) for each in members):
        subject = []  # The prefix names it better than an id parameter does.
    actions = action_names(members, subject)
    properties, differing = shared_parameters(
        dict(zip(actions, tools, strict=True)), is_read=all(each.is_read for each in members)
    )
    selector = first_free((style, "operation", "op"), properties)
    always = [name for name in tools[0].required if all(name in tool.required for tool in tools)]
    loosened = sorted({name for tool in tools for name in tool.required} - set(always))
    losses = [f"The handler must check {listed(loosened)}, which only some actions require."] if loosened else []
    if differing:
        losses.append(f"The schema of {listed(differing)} differs by action, and the draft accepts any of them.")
    losses.append("Permissions and approvals can no longer be set for each action by tool name.")
    if any(tool.definition.is_strict or "outputSchema" in (tool.definition.extras or {}) for tool in tools):
        losses.append("It is not `strict` and declares no `outputSchema`, though results stay as they are.")

    if style == "type":
        actions = ["show_help" if action == "help" else action for action in actions]
        lead = f"{_purpose(members, subject)} `{selector}` picks the operation."
        warned = _warnings(dict(zip(actions, members, strict=True)))
        description = "\n".join([f"{lead} If unsure of its arguments, call with {selector}=help first.", *warned])
        properties, choices, required = without(properties, "description"), ["help", *actions], [selector]
        losses.append(f"Only `{selector}` is required, and the model learns the rest from a call for help.")
        help_text = "\n\n".join(_help(selector, action, tool) for action, tool in zip(actions, tools, strict=True))
    else:
        gists, notes, dropped = _gists(dict(zip(actions, members, strict=True)))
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
        name or draft_name(members, merge_wordings(members, subject, actions), taken), description, schema, tools
    )
    by_tool = dict(zip((tool.tool_id for tool in tools), actions, strict=True))
    return Draft(new_tool(definition, tools[0].server), " ".join(losses), selector, by_tool, help_text)


def draft_chain(members: list[Traits], links: list[Link], taken: Collection[str], name: str | None = None) -> Draft:
    """It takes every value that the model chose. It takes carried values too, to resume a walk that had to stop."""
    tools = [each.tool for each in members]
    properties: dict[str, Schema] = {}
    steps: list[Step] = []
    required: list[str] = []
    resuming: set[str] = set()
    for tool, link in zip(tools, [Link(tools[0].tool_id), *links], strict=True):
        step = Step(tool.name, {}, link.carried)
        unlisted: dict[str, Schema] = {key: {} for key in link.carried}
        for parameter, schema in (unlisted | plain_parameters(tool)).items():
            is_carried = parameter in link.carried
            is_shared = (
                not is_carried and parameter not in link.own | resuming and _is_like(properties.get(parameter), schema)
            )
            known = parameter if is_shared else first_free([parameter, f"{tool.bare_name}_{parameter}"], properties)
            step.takes[parameter] = known
            if is_carried:
                resuming.add(known)
                properties[known] = without({known: schema}, *NOTES)[known]
            else:
                properties.setdefault(known, schema)
                required += [known] * (parameter in tool.required and known not in required)
        steps.append(step)
    gists, notes, dropped = _gists({f"step {number}": each for number, each in enumerate(members, 1)})
    lines = [f"{number}. {gist or tool.name}" for number, (tool, gist) in enumerate(zip(tools, gists, strict=True), 1)]
    if resuming:
        notes.append(f"Give {listed([key for key in properties if key in resuming], 12)} only if a result asks you to.")
    description = "\n".join(["Does these in one call, passing ids along, and returns every result:", *lines, *notes])

    first, last = members[0], members[-1]
    if all(each.is_read for each in members):
        source = ["for", first.head] if first.head and first.head not in last.nouns else ["summary"]
        words = ["get", *(word for word in last.words if word != last.verb), *source]
    else:
        words = [*first.words, "and", *(word for word in last.words if singular(word) not in first.nouns)]
    definition = _definition(
        name or draft_name(members, [words], taken), description, _object(properties, required, tools), tools
    )
    losses = ["Where a result holds several ids or none, the chain stops there and asks the model."]
    return Draft(new_tool(definition, tools[0].server), " ".join(losses + _dropped_prose(dropped)), steps=steps)


def _is_like(known: Schema | None, schema: Schema) -> bool:
    return known is not None and without({"": known}, *NOTES) == without({"": schema}, *NOTES)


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


def _gists(members: dict[str, Traits]) -> tuple[list[str], list[str], list[str]]:
    """What the draft says of each tool, what it says once of several, and the sentences that it leaves out.

    A tool that only reads keeps its first sentence and its cautions. Any other keeps every sentence: no list of
    words could find all the warnings about what a write does.
    """
    said, dropped = {}, []
    for label, each in members.items():
        first, *rest = [text for text in sentences(each.tool.prose) if not _HEADING(text)] or [""]
        kept = [sentence for sentence in rest if not each.is_read or cautions(sentence)]
        said[label] = [_renamed(sentence, members) for sentence in (first, *kept)]
        dropped += [sentence for sentence in rest if sentence not in kept]
    repeats = Counter(sentence for text in said.values() for sentence in set(text[1:]))
    gists = [" ".join([first, *(each for each in rest if repeats[each] == 1)]) for first, *rest in said.values()]
    shared = _labelled({label: [each for each in text[1:] if repeats[each] > 1] for label, text in said.items()})
    return gists, shared, list(dict.fromkeys(dropped))


def _renamed(sentence: str, members: dict[str, Traits]) -> str:
    """Advice to use another member must name it as the draft does."""
    labels = {each.tool.bare_name: label for label, each in members.items() if len(stems(each.tool.bare_name)) > 1}
    return re.sub(r"[\w-]+", lambda word: labels.get(word[0], word[0]), sentence)


def _warnings(members: dict[str, Traits]) -> list[str]:
    """What a model must know of a write even if it never asks for help."""
    said = {}
    for label, each in members.items():
        texts = {f"`{name}`: ": str(schema.get("description") or "") for name, schema in each.tool.parameters.items()}
        found = (
            lead + sentence for lead, text in ({"": each.tool.prose} | texts).items() for sentence in cautions(text)
        )
        said[label] = [] if each.is_read else [_renamed(sentence, members) for sentence in found]
    return _labelled(said)


def _labelled(said: dict[str, list[str]]) -> list[str]:
    """Each sentence once, with the labels that it holds for unless it holds for all."""
    by_labels: dict[tuple[str, ...], list[str]] = {}
    for sentence in dict.fromkeys(sentence for text in said.values() for sentence in text):
        by_labels.setdefault(tuple(label for label, text in said.items() if sentence in text), []).append(sentence)
    return [
        ("" if len(labels) == len(said) else f"For {', '.join(labels)}: ") + " ".join(text)
        for labels, text in by_labels.items()
    ]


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
