"""What a lint rule reports, and the mistakes in the traces that it may point to as harm."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from toolsift_queries import runner
from toolsift_queries.collapse.survey import Survey
from toolsift_queries.collapse.tool import Tool

Severity = Literal["error", "warning", "note"]
Rule = Literal[
    "too_many_tools",
    "overlapping_servers",
    "overlap",
    "no_negative_clause",
    "walked_chain",
    "endpoint_name",
    "vague_name",
    "no_description",
    "thin_description",
    "long_description",
    "invalid_schema",
    "missing_enum",
    "loose_parameter",
    "undescribed_parameter",
    "many_required",
    "open_schema",
    "too_broad",
    "danger_flag",
    "hidden_danger",
    "wrong_hint",
    "error_without_fix",
    "false_success",
    "blind_write",
]
RULES = get_args(Rule)


class Mistake(NamedTuple):
    """The findings that share all but the last two fields."""

    tool_id: str
    pattern: str
    rule: str
    parameter: str | None
    intended_tool_id: str | None
    findings: int
    wasted_tokens: int


class Flaw(NamedTuple):
    rule: Rule
    severity: Severity
    tool: Tool | None
    evidence: str
    fix: str
    mistakes: Sequence[Mistake] = ()
    size: float = 0  # Orders the flaws of one rule where no harm was seen.
    parameter: str | None = None


class Harm:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey

    @cached_property
    def _by_tool(self) -> dict[str, list[Mistake]]:
        found = defaultdict(list)
        for mistake in map(Mistake._make, runner.run(self.survey.connection, "lint/mistakes").fetchall()):
            found[mistake.tool_id].append(mistake)
        return found

    def of(self, tool: Tool, pattern: str) -> list[Mistake]:
        return [mistake for mistake in self._by_tool[tool.tool_id] if mistake.pattern == pattern]

    def in_arguments(self, tool: Tool, names: Collection[str]) -> list[Mistake]:
        return [each for each in self.of(tool, "bad_argument") if (each.parameter or "").partition(".")[0] in names]

    def between(self, one: Tool, other: Tool) -> list[Mistake]:
        either_way = ((one, other), (other, one))
        return [each for a, b in either_way for each in self.of(a, "wrong_tool") if each.intended_tool_id == b.tool_id]
