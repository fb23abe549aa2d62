"""Everything known of today's tools, and the bounds that no merge or chain may cross."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from toolsift_queries import runner
from toolsift_queries.collapse.history import History
from toolsift_queries.collapse.likeness import Likeness, Pair, pair_of
from toolsift_queries.collapse.settings import PlanSettings
from toolsift_queries.collapse.tool import Tool
from toolsift_queries.collapse.traits import Traits, read_traits
from toolsift_queries.collapse.words import APPROVAL, singular, stems
from toolsift_queries.patterns.schemas import schema_error
from toolsift_queries.patterns.vocabulary import role_of
from toolsift_queries.usage.consequences import is_pinned

Why = tuple[str, str]  # A cause, and a sentence.
# Keywords that bind a tool's arguments as a whole, which a shared list of properties cannot express.
WHOLE_SCHEMA_KEYWORDS = frozenset({"anyOf", "oneOf", "allOf", "if", "not", "patternProperties"})
# Grounds of `unused` on which a lack of calls says nothing of how much a tool is needed.
UNSEEN_GROUNDS = frozenset({"new", "hidden", "undated"})


class Verdict(NamedTuple):
    """Of a tool with no call, as `unused` gives it."""

    verdict: str
    ground: str
    reason: str


@dataclass
class Survey:
    connection: DuckDBPyConnection
    settings: PlanSettings
    history: History
    verdicts: Mapping[str, Verdict]
    consequences: Mapping[str, str]  # `pinned`, `recovery` or `destructive`.
    choices: Mapping[str, str]  # What people decided: `delete`, `keep`, `merge`, `chain` or `defer`.
    merge_into: Mapping[str, str | None]
    chain_into: Mapping[str, str | None]

    @property
    def tools(self) -> dict[str, Tool]:
        return self.history.tools

    @cached_property
    def traits(self) -> dict[str, Traits]:
        return read_traits(self.tools.values())

    @cached_property
    def servers(self) -> set[str | None]:
        return {tool.server for tool in self.tools.values()}

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness(self.traits)

    @cached_property
    def confusions(self) -> dict[Pair, int]:
        """Wrong-tool findings between two tools, either way round."""
        counts: dict[Pair, int] = defaultdict(int)
        for called, intended, findings in runner.run(self.connection, "collapse/questions/confusions").fetchall():
            counts[pair_of(called, intended)] += findings
        return dict(counts)

    @cached_property
    def successions(self) -> dict[Pair, int]:
        """How often the second tool was used right after the first."""
        rows = runner.run(self.connection, "collapse/questions/successions").fetchall()
        return {(first, second): uses for first, second, uses in rows}

    @cached_property
    def holders(self) -> dict[str, set[str | None]]:
        """The agents whose menus hold each tool."""
        holders = defaultdict(set)
        for load in self.history.today:
            for tool_id in load.sizes:
                holders[tool_id].add(load.job.agent)
        return holders

    @cached_property
    def decided_merges(self) -> dict[str, list[str]]:
        """The tools that people chose to merge, by the name that takes over. A tool that has that name comes first."""
        groups: dict[str, list[str]] = {}
        for tool_id, into in sorted(self.merge_into.items()):
            if into:
                taker = self._taker(into, self.tools[tool_id].server)
                groups.setdefault(taker or into, [taker] if taker else []).append(tool_id)
        merges = {into: list(dict.fromkeys(members)) for into, members in groups.items()}
        return {into: members for into, members in merges.items() if len(members) > 1}

    def _taker(self, into: str, server: str | None) -> str | None:
        named = [tool for tool in self.tools.values() if into in (tool.tool_id, tool.name)]
        for tool in sorted(named, key=lambda tool: tool.server != server):
            is_leaving = self.choices.get(tool.tool_id) in ("delete", "defer")
            if not is_leaving and self.merge_into.get(tool.tool_id) in (None, tool.tool_id, tool.name):
                return tool.tool_id
        return None

    @cached_property
    def to_delete(self) -> set[str]:
        unused = {key for key, each in self.verdicts.items() if each.verdict == "delete"}
        unused.difference_update(self.choices, *self.decided_merges.values())
        return (unused | {key for key, choice in self.choices.items() if choice == "delete"}) & self.tools.keys()

    def is_discovery(self, tool_id: str) -> bool:
        """It finds or runs other tools, which would be lost with it."""
        traits = self.traits[tool_id]
        is_about_tools = {"tool", "capability"}.intersection(map(singular, traits.words))
        is_about_no_more = set(traits.nouns) <= {"capability", *stems(traits.tool.server or "")}
        return tool_id in self.history.dispatchers or bool(is_about_tools and is_about_no_more)

    def needs_approval(self, tool_id: str) -> bool:
        tool = self.tools[tool_id]
        is_named = is_pinned((tool_id, tool.name, tool.bare_name), self.settings.separately_approved)
        return is_named or (not self.traits[tool_id].is_read and APPROVAL.search(tool.description) is not None)

    def why_stays(self, tool_id: str) -> str | None:
        """Why no count of its calls may take a tool off a menu."""
        verdict = self.verdicts.get(tool_id)
        if self.choices.get(tool_id) == "keep":
            return "A person decided to keep it."
        if self.consequences.get(tool_id) == "pinned":
            return "It is pinned in the settings."
        if self.is_discovery(tool_id):
            return "Other tools are reached through it."
        return verdict.reason if verdict and verdict.ground in UNSEEN_GROUNDS else None

    def why_untouchable(self, tool_id: str) -> Why | None:
        """Why a tool may be part of no other, whether merged or chained."""
        traits, definition = self.traits[tool_id], self.tools[tool_id].definition
        if self.choices.get(tool_id, "merge") not in ("merge", "chain"):
            return "decision", f"A person decided to {self.choices[tool_id]} it."
        if self.consequences.get(tool_id) == "pinned":
            return "decision", "It is pinned in the settings."
        if traits.is_destructive:
            return "destructive", "It destroys or undoes something, so it needs a gate of its own."
        if self.needs_approval(tool_id):
            return "approval", "It is approved on its own. Inside another tool, the gate would be a string comparison."
        if traits.is_irreversible:
            return "failure_mode", "Its effect leaves the system or cannot be taken back, so a wrong pick costs more."
        if not traits.is_read and any(
            role_of(name, "parameters") in ("statement", "command") for name in traits.tool.required
        ):
            return "permission", "It runs any statement or command, which is a permission of its own."
        if definition.is_hosted or definition.is_free_form or self.is_discovery(tool_id):
            return "shape", "It is run by the provider, takes free text, or reaches other tools."
        extras = definition.extras or {}
        if "required" in str(extras.get("execution")) or "resourceUri" in str(extras.get("_meta")):
            return "shape", "It runs as a task or shows an interface, which clients set up by its name."
        # A draft is in today's JSON Schema, whichever version its tools declared.
        schema = {keyword: value for keyword, value in traits.tool.schema.items() if keyword != "$schema"}
        if not WHOLE_SCHEMA_KEYWORDS.isdisjoint(schema) or schema_error(schema):
            return "shape", "Its schema is not a valid, plain list of parameters."
        return None

    def why_alone(self, tool_id: str) -> Why | None:
        if self.traits[tool_id].selector is None:
            return self.why_untouchable(tool_id)
        return self.why_untouchable(tool_id) or ("already_merged", "It already holds several actions.")

    def why_apart(self, one: str, other: str) -> Why | None:
        """Why two tools that could each be merged may not be merged together."""
        first, second = self.traits[one], self.traits[other]
        if first.tool.server != second.tool.server:
            return "server", "They are on different servers, which fail and are deployed separately."
        if first.is_read != second.is_read:
            role = "It only reads" if first.is_read else "It may write"
            return "permission", f"{role}, unlike the rest. Together, allowing a read would allow a write."
        if self.holders[one] != self.holders[other]:
            return "agents", "Different agents are offered them, so a merge would give some agent more than it has."
        if bool(first.tool.annotations.get("openWorldHint", True)) != bool(
            second.tool.annotations.get("openWorldHint", True)
        ):
            return "failure_mode", "One reaches outside systems and the other does not."
        if first.tool.definition.is_deferred != second.tool.definition.is_deferred:
            return "shape", "One is held back until a tool search loads it."
        return None
