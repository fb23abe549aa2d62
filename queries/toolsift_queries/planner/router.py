"""The one translation between a plan's smaller menu and one server's old tools, in both directions."""

import json
from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct

from toolsift_ingest.match.actions import TARGET, selectors
from toolsift_ingest.tokens.rendering import subschemas
from toolsift_ingest.wording import listed
from toolsift_queries.collapse.carrying import Step
from toolsift_queries.collapse.words import stems, terms
from toolsift_queries.patterns.schemas import normalise
from toolsift_queries.planner.calls import Answer, Call, Json, Refusal, Walk, checked, parameters_of

MATCHES = 3  # Definitions that one search returns.
# Clients add and drop these on the way to a model, and none changes what a valid call is.
_COSMETIC = ("description", "title", "examples", "default", "format", "$schema", "additionalProperties")


class Fate(Struct):
    """A row of mapping.json."""

    tool: str
    tool_id: str
    server: str | None
    fate: str
    new_tool: str | None
    selector: str | None = None
    action: str | None = None
    is_deferred: bool = False
    step_id: str | None = None
    toolsets: list[str] = []  # The jobs that were offered the old tool.
    calls: int = 0  # In the plan's window.


class Chain(Struct, omit_defaults=True):
    name: str
    steps: list[Step]
    server: str | None = None


class Discovery(Struct, omit_defaults=True):
    find: str
    invoke: str
    server: str | None = None


class Merge(NamedTuple):
    selector: str
    actions: dict[str, str]  # The old tool of each.


@dataclass
class ServerPlan:
    """One server's part of an export. Tools are by name."""

    original: dict[str, Json]
    resident: dict[str, Json]
    deferred: dict[str, Json]
    fates: dict[str, Fate]
    chains: list[Chain]
    discovery: Discovery | None
    help: dict[str, str]
    toolset: str | None
    toolset_names: set[str]


class Router:
    """A step of the plan holds only while the server's tools are as the plan knew them."""

    def __init__(self, plan: ServerPlan, live: Sequence[Json]) -> None:
        self._plan, self.old_tools = plan, {tool["name"]: tool for tool in live}
        self.warnings: list[str] = []
        self.listed: dict[str, Json] = {}  # The smaller menu.
        self._deferred: dict[str, Json] = {}
        self._refusals: dict[str, str] = {}
        self._unchanged = {
            name
            for name, tool in self.old_tools.items()
            if name in plan.original and _is_same(plan.original[name], tool)
        }
        self._merges = self._find_merges()
        self.chains = {
            chain.name: chain
            for chain in plan.chains
            if self._unchanged.issuperset(step.tool for step in chain.steps) and self._is_drafted(chain.name)
        }
        pair = plan.discovery
        self.discovery = pair if pair and self._is_drafted(pair.find) and self._is_drafted(pair.invoke) else None
        self._lay_out()

    def _is_drafted(self, name: str) -> bool:
        """A tool that the server has since given the same name comes first."""
        plan = self._plan
        return (name in plan.resident or name in plan.deferred) and name not in self.old_tools

    def _find_merges(self) -> dict[str, Merge]:
        merges: dict[str, Merge] = {}
        for name, fate in self._plan.fates.items():
            if fate.new_tool and fate.selector and fate.action and name in self._unchanged:
                merges.setdefault(fate.new_tool, Merge(fate.selector, {})).actions[fate.action] = name
        drafts = self._plan.resident | self._plan.deferred
        return {
            name: merge
            for name, merge in merges.items()
            if self._is_drafted(name) or (name in merge.actions.values() and name in drafts)
        }

    def _lay_out(self) -> None:
        plan = self._plan
        drafts = plan.resident | plan.deferred
        members = {name: list(merge.actions.values()) for name, merge in self._merges.items()}
        members |= {name: [step.tool for step in chain.steps] for name, chain in self.chains.items()}
        for name, tool in self.old_tools.items():
            fate = plan.fates.get(name)
            if fate is None:
                self.listed[name] = tool
            elif fate.new_tool is None:
                self._refusals[name] = f"{name} was removed, and no other tool runs it."
            elif not self._is_in_toolset(fate.new_tool, name):
                self._refusals[name] = f"{name} is not among the tools for this job."
            elif name not in members.get(fate.new_tool, ()):
                self._offer(tool, fate.fate == "deferred" and name in self._unchanged)
        for name, tools in members.items():
            if self._is_in_toolset(name, tools[0]):
                self._offer(self._narrowed(drafts[name]), name in plan.deferred)
        if self.discovery and self._deferred:
            self.listed |= {name: drafts[name] for name in (self.discovery.find, self.discovery.invoke)}
        self._warn()

    def _is_in_toolset(self, name: str, old_name: str) -> bool:
        plan = self._plan
        if plan.toolset is None or name in plan.toolset_names:
            return True
        return name in plan.deferred and old_name in plan.fates and plan.toolset in plan.fates[old_name].toolsets

    def _offer(self, tool: Json, is_deferred: bool) -> None:
        # A plan with no discovery tools relies on a dispatcher that the server has.
        is_reachable = self.discovery is not None or self._plan.discovery is None
        (self._deferred if is_deferred and is_reachable else self.listed)[tool["name"]] = tool

    def _narrowed(self, draft: Json) -> Json:
        """Without the actions whose tools have changed or gone."""
        merge, fates = self._merges.get(draft["name"]), self._plan.fates.values()
        planned = {fate.action for fate in fates if fate.new_tool == draft["name"]}
        if merge is None or not (lost := planned - merge.actions.keys()):
            return draft
        draft = deepcopy(draft)
        selector = parameters_of(draft).get(merge.selector, {})
        selector["enum"] = [action for action in selector.get("enum", ()) if action not in lost]
        lines = draft.get("description", "").split("\n")
        kept = (line for line in lines if line.partition(":")[0].partition("(")[0].removeprefix("- ") not in lost)
        return draft | {"description": "\n".join(kept)}

    def _warn(self) -> None:
        kinds = defaultdict(list)
        for name in self.old_tools.keys() - self._plan.fates.keys():
            kinds["New since the plan, so offered unchanged"].append(name)
        for name, fate in self._plan.fates.items():
            if fate.fate not in ("kept", "deleted") and name not in self.old_tools:
                kinds["In the plan, but no longer on the server"].append(name)
            elif fate.fate not in ("kept", "deleted") and self.listed.get(name) is self.old_tools[name]:
                cause = (
                    "Its step no longer fits the server" if name in self._unchanged else "Schema changed since the plan"
                )
                kinds[f"{cause}, so offered as itself"].append(name)
        self.warnings = [f"{kind}: {listed(sorted(names), 10)}." for kind, names in sorted(kinds.items())]

    def route(self, name: str, arguments: Json) -> Call | Answer | Walk:
        """What a call to the smaller menu runs. Raises Refusal. An old name works while its tool can be reached."""
        if self.discovery and name in self.listed and name in (self.discovery.find, self.discovery.invoke):
            checked(self.listed[name], arguments, name)
            return self._find(arguments["intent"]) if name == self.discovery.find else self._invoke(arguments)
        if name in self._merges and (name in self.listed or name in self._deferred):
            return self._run_action(name, arguments)
        if name in self.chains and (name in self.listed or name in self._deferred):
            return Walk(name, self.chains[name].steps, self.old_tools, arguments)
        # The server's own dispatcher must not reach a hidden tool either.
        for reached in (name, selectors(name, arguments).get(TARGET)):
            if reached in self._refusals:
                raise Refusal(self._refusals[reached])
        if name not in self.old_tools:
            raise Refusal(f"Unknown tool: {name}. The tools are {listed(list(self.listed), 40)}.")
        return Call(name, arguments)

    def _run_action(self, name: str, arguments: Json) -> Call | Answer:
        (selector, actions), action = self._merges[name], arguments.get(self._merges[name].selector)
        if action == "help" and name in self._plan.help:
            return Answer(self._plan.help[name])
        if not isinstance(action, str) or action not in actions:
            choices = ", ".join([*actions, *["help"] * (name in self._plan.help)])
            raise Refusal(f"{name} was not run. Set `{selector}` to one of: {choices}.")
        tool, label = self.old_tools[actions[action]], f"{name} with {selector}={action}"
        own = parameters_of(tool)
        others = {each for old in actions.values() for each in parameters_of(self.old_tools[old])} - own.keys()
        # The old tool might ignore such an argument, and the model would believe that it had been applied.
        if stray := [each for each in arguments if each in others and arguments[each] is not None]:
            raise Refusal(
                f"{label} was not run: it does not take {listed(stray)}. It takes {', '.join(own) or 'none'}."
            )
        return checked(tool, {key: value for key, value in arguments.items() if key not in {selector, *others}}, label)

    def _find(self, intent: str) -> Answer:
        wanted = terms(intent) | set(stems(intent))

        def fit(tool: Json) -> float:
            described = terms(f"{tool.get('description') or ''} {' '.join(parameters_of(tool))}")
            return 2 * len(wanted.intersection(stems(tool["name"]))) + len(wanted & described)

        ranked = sorted(self._deferred.values(), key=fit, reverse=True)
        shown = [{key: tool.get(key) for key in ("name", "description", "inputSchema")} for tool in ranked[:MATCHES]]
        return Answer(json.dumps({"operations": shown}, ensure_ascii=False))

    def _invoke(self, call: Json) -> Call | Answer | Walk:
        """Reaches deferred tools alone: any other is either hidden or gated by its own name."""
        name, arguments = call["name"], call["arguments"]
        if name in self.listed:
            raise Refusal(f"{name} is a tool of its own. Call it directly.")
        if name not in self._deferred:
            raise Refusal(f"There is no operation {name}. The operations are {listed(list(self._deferred), 40)}.")
        if name in self._merges or name in self.chains:
            return self.route(name, arguments)
        return checked(self.old_tools[name], arguments, name)

    def rewrite(self, call: Call, others: Sequence[Call] = (), *, resume_at: str | None = None) -> Call:
        """What the model would send in place of an old call. Raises Refusal where nothing would do.

        For a chained tool, `others` are the other calls of its walk, and `resume_at` the tool that it resumes at.
        """
        if call.tool in self._refusals:
            raise Refusal(self._refusals[call.tool])
        fate = self._plan.fates.get(call.tool)
        if fate and fate.new_tool in self._merges and fate.selector:
            call = Call(fate.new_tool, {**call.arguments, fate.selector: fate.action})
        elif fate and fate.new_tool in self.chains:
            made = {each.tool: each.arguments for each in (*others, call)}
            arguments = {
                step.takes.get(name, name): value
                for step in self.chains[fate.new_tool].steps
                for name, value in made.get(step.tool, {}).items()
                if name not in step.carried or step.tool == resume_at
            }
            call = Call(fate.new_tool, arguments)
        if self.discovery and call.tool in self._deferred:
            return Call(self.discovery.invoke, {"name": call.tool, "arguments": call.arguments})
        return call

    def reaches(self, old_name: str) -> bool:
        return old_name not in self._refusals

    def definition(self, name: str) -> Json | None:
        """A tool of the smaller menu, listed or behind discovery."""
        return self.listed.get(name) or self._deferred.get(name)


def _is_same(planned: Json, live: Json) -> bool:
    return planned is live or _shape(planned) == _shape(live)


def _shape(tool: Json) -> Json:
    shape: Json = normalise(deepcopy(tool["inputSchema"]))
    for schema in subschemas(shape):
        for keyword in _COSMETIC:
            schema.pop(keyword, None)
        if isinstance(schema.get("required"), list):
            schema["required"] = sorted(map(str, schema["required"]))
        for keyword in ("required", "properties"):
            if not schema.get(keyword, True):
                del schema[keyword]
    return shape
