"""The rows of each answer that is worked out in Python. The methods of the store describe their columns."""

from msgspec import Struct


class _ToolRow(Struct):
    tool: str
    tool_id: str
    server: str | None


class CandidateRow(Struct, kw_only=True):
    kind: str
    name: str
    tools: list[str]
    tool_ids: list[str]
    server: str | None
    reason: str
    calls: int
    tokens_before: int | None = None
    tokens_after: int | None = None
    tokens_saved: int | None = None
    walks: int | None = None
    follow_share: float | None = None
    carried: list[str] | None = None
    round_trips_saved: int | None = None
    definition: str | None = None
    help: str | None = None
    gives_up: str
    step_id: str | None


class ApartRow(_ToolRow):
    apart_from: list[str]
    cause: str
    reason: str


class BreadthRow(_ToolRow):
    selector: str | None
    actions: list[str]
    unused_actions: list[str] | None
    calls: int
    parameters: int | None
    definition_tokens: int | None
    is_too_broad: bool
    advice: str | None


class TailRow(_ToolRow):
    verdict: str
    reason: str
    conversations: int
    use_share: float | None
    break_even_share: float | None
    definition_tokens: int
    resident_tokens: int | None
    discovery_tokens: int | None


class ToolsetRow(Struct):
    toolset: str
    basis: str
    agent: str | None
    flow: str | None
    tools: list[str]
    left_out: list[str]
    tokens_before: int
    tokens_after: int
    conversations: int
    served_share: float | None
    has_evidence: bool


class StepRow(Struct):
    step_id: str
    kind: str
    is_chosen: bool
    is_decided: bool
    summary: str
    tools: list[str]
    tool_ids: list[str]
    new_tool: str | None
    tokens_before: int
    tokens_after: int
    tokens_saved: int
    replayed_tokens_saved: int | None = None
    replayed_saved_usd: float | None = None
    is_cost_partial: bool | None = None
    round_trips_saved: int | None = None
    conversations_lacking: int | None = None


class FlawRow(Struct, kw_only=True):
    rule: str
    severity: str
    tool: str | None = None
    tool_id: str | None = None
    server: str | None = None
    parameter: str | None
    evidence: str
    fix: str
    findings: int
    wasted_tokens: int
    calls: int
