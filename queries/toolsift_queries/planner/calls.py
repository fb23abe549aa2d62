"""What a call to the smaller menu becomes: a call to an old tool, a walk through several, an answer or a refusal."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from toolsift_ingest.wording import listed
from toolsift_queries.collapse.carrying import Source, Step
from toolsift_queries.patterns.schemas import Violation, violations

Json = dict[str, Any]
MAX_FAULTS = 5
MAX_CHOICES = 30


class Call(NamedTuple):
    tool: str
    arguments: Json


class Answer(NamedTuple):
    """Needs no server: help, or what discovery found."""

    text: str


class Refusal(Exception):
    """Its message is for the model, and says what to send instead."""


class BadArguments(Refusal):
    """The old tool's schema refuses them."""


class OpenChoice(Refusal):
    """A chain reached a value that only the model can pick."""


def parameters_of(tool: Json) -> Json:
    properties = tool["inputSchema"].get("properties")
    return properties if isinstance(properties, dict) else {}


def checked(tool: Json, arguments: Json, label: str, names: Mapping[str, str] | None = None) -> Call:
    """A call that fits the tool's schema. The model knows the tool as `label`, and its parameters by `names`."""
    schema, names = tool["inputSchema"], names or {}
    required = schema.get("required") if isinstance(schema.get("required"), list) else []
    # Servers commonly take null for "not given", and JSON Schema does not assert formats.
    given = {name: value for name, value in arguments.items() if value is not None or name in required}
    faults = [each for each in violations(schema, given) or () if each.keyword != "format"]
    if not faults:
        return Call(tool["name"], arguments)
    told = [_told(each, tool, names) for each in faults]
    takes = [names.get(name, name) + " (required)" * (name in required) for name in parameters_of(tool)]
    usage = f"It takes {', '.join(takes)}." if takes else "It takes no arguments."
    raise BadArguments(f"{label} was not run. {'; '.join(told[:MAX_FAULTS])}. {usage} Correct this and call again.")


def _told(fault: Violation, tool: Json, names: Mapping[str, str]) -> str:
    name = fault.parameter or "arguments"
    schema = parameters_of(tool).get(name)
    if fault.keyword == "enum" and isinstance(schema, dict) and "enum" in schema:  # The validator lists only a few.
        return f"{names.get(name, name)} must be one of {json.dumps(schema['enum'][:MAX_CHOICES], ensure_ascii=False)}"
    return f"{names.get(name, name)}: {fault.message[:200]}"


@dataclass
class Walk:
    """One call of a chain. It starts at the last step whose carried values were all given, so it can be resumed."""

    name: str
    steps: Sequence[Step]
    tools: Mapping[str, Json]
    arguments: Json

    @property
    def start(self) -> int:
        given = (
            place
            for place, step in enumerate(self.steps)
            if step.carried and all(self.arguments.get(step.takes[name]) is not None for name in step.carried)
        )
        return max(given, default=0)

    def next_call(self, results: Sequence[Sequence[Any]]) -> Call | None:
        """`results` has an entry for each step done: the forms of its result, such as text and structured content."""
        place = self.start + len(results)
        if place == len(self.steps):
            return None
        step = self.steps[place]
        arguments = {name: self.arguments[known] for name, known in step.takes.items() if known in self.arguments}
        if place == 0:  # The first tool judges any argument that no tool lists.
            taken = {known for each in self.steps for known in each.takes.values()}
            arguments |= {name: value for name, value in self.arguments.items() if name not in taken}
        for name, source in step.carried.items():
            if arguments.get(name) is None:
                arguments[name] = self._carried(step, name, source, results)
        return checked(self.tools[step.tool], arguments, f"Step {place + 1} of {self.name}", step.takes)

    def _carried(self, step: Step, name: str, source: Source, results: Sequence[Sequence[Any]]) -> Any:
        was_run = 0 <= source.step - self.start < len(results)
        forms = results[source.step - self.start] if was_run else ()
        found = next(filter(None, map(source.values, forms)), [])
        schema = parameters_of(self.tools[step.tool]).get(name)
        kind = schema.get("type") if isinstance(schema, dict) else None
        if found and kind == "array":
            return found
        if len(found) == 1:
            return _as_type(found[0], kind)
        stop = f"{self.name} stopped before {step.tool}"
        again = f"To go on from there, call it again with the same arguments and {listed(_picks(step))}."
        if found:
            choices = listed([json.dumps(value, ensure_ascii=False) for value in found], MAX_CHOICES)
            raise OpenChoice(f"{stop}: {step.takes[name]} could be {choices}. {again}")
        raise (Refusal if forms else OpenChoice)(f"{stop}: the results so far give no {step.takes[name]}. {again}")


def _picks(step: Step) -> list[str]:
    return [f"`{step.takes[name]}`" for name in step.carried]


def _as_type(value: Any, kind: Any) -> Any:
    """An id may be a number in one tool and text in the next."""
    if kind == "string":
        return str(value)
    return int(value) if kind in ("integer", "number") and isinstance(value, str) and value.isdecimal() else value
