"""Weighs what a tool costs in every request against what it costs to look up on the day it is needed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from toolsift_ingest.records import Definition
from toolsift_ingest.wording import counted
from toolsift_ingest.words import name_words
from toolsift_queries.collapse.jobs import Job
from toolsift_queries.collapse.names import MAX_NAME, first_free
from toolsift_queries.collapse.rows import TailRow
from toolsift_queries.collapse.survey import Survey
from toolsift_queries.collapse.tool import Tool, names_of, new_tool
from toolsift_queries.planner.router import MATCHES

MAX_NAMED = 30  # Up to this many, the search tool's description names them all: a model cannot ask for the unknown.


@dataclass
class Trade:
    """One tool, resident or behind discovery. A drafted tool stands for its `sources`, and any other for itself."""

    survey: Survey
    tool: Tool
    sources: list[str]
    runs: Counter[Job]  # Those that use it.
    needs: str | None = None  # The step without which these figures do not hold.
    is_deferred: bool = False
    reason: str = ""

    def __post_init__(self) -> None:
        history = self.survey.history
        self.tokens = history.tokens([self.tool])
        offered: Counter[Job] = Counter()
        for tool_id in self.sources:
            offered |= history.runs_offered[tool_id]
        self.offered = offered.total()
        self.share = min(1, self.runs.total() / self.offered) if self.offered else None
        self.resident_tokens = self.tokens * sum(count * history.requests_a_run(job) for job, count in offered.items())
        self.discovery_tokens = self._lookups(self.runs)
        # What discovery would cost if every run needed it, at the price paid by those that do.
        every = self.discovery_tokens / self.share if self.share else self._lookups(offered)
        self.break_even = min(1, self.resident_tokens / every) if every else None
        enough = self.survey.settings.min_conversations
        shares = ((self.runs[job] / count, job.name) for job, count in offered.items() if count >= enough)
        self.busiest = max(shares, default=(0, ""))

    @property
    def saving(self) -> float:
        return self.resident_tokens - self.discovery_tokens

    @property
    def is_decided(self) -> bool:
        return self.survey.choices.get(self.sources[0]) == "defer"

    def listing_tokens(self, job: Job) -> float:
        return MATCHES * self.tokens * self.survey.history.readings(job)

    def _lookups(self, runs: Counter[Job]) -> float:
        trips, request_tokens = self.survey.settings.discovery_round_trips, self.survey.history.request_tokens
        return sum(
            count * (trips * request_tokens.get(job, 0) + self.listing_tokens(job)) for job, count in runs.items()
        )


def todays_trades(survey: Survey, left_out: Collection[str]) -> list[Trade]:
    """One for each tool that takes tokens in a menu."""
    resident = {tool_id for load in survey.history.today for tool_id, tokens in load.sizes.items() if tokens}
    return [
        Trade(survey, tool, [tool_id], survey.history.runs_using[tool_id])
        for tool_id, tool in survey.tools.items()
        if tool_id in resident and tool_id not in left_out
    ]


def judge(trades: list[Trade], survey: Survey) -> list[Trade]:
    """Gives each its verdict, and orders them: the deferred first, by saving."""
    for trade in trades:
        trade.is_deferred, trade.reason = _verdict(trade, survey)
    deferred = [trade for trade in trades if trade.is_deferred]
    for server, entry in discovery_for(deferred, survey).items():
        tail = [trade for trade in deferred if trade.tool.server == server]
        sources = {tool_id for trade in tail for tool_id in trade.sources}
        requests = sum(load.requests for load in survey.history.past if not sources.isdisjoint(load.sizes))
        cost = survey.history.tokens(tool for tool in entry if tool.tool_id not in survey.tools)
        is_smaller = sum(trade.tokens for trade in tail) - cost >= survey.settings.min_saved_tokens
        is_cheaper = sum(trade.saving for trade in tail) > cost * requests
        if not (is_smaller and is_cheaper) and not any(trade.is_decided for trade in tail):
            for trade in tail:
                trade.is_deferred = False
                trade.reason = "Rare, but its server's rare tools cost no more than the discovery tools would."
    return sorted(trades, key=lambda trade: (not trade.is_deferred, -trade.saving, trade.tool.tool_id))


def _verdict(trade: Trade, survey: Survey) -> tuple[bool, str]:
    settings = survey.settings
    if trade.is_decided:
        return True, "A person decided to defer it."
    for tool_id in trade.sources:
        if why := survey.why_stays(tool_id) or _why_resident(tool_id, survey):
            return False, why
    if trade.share is None or trade.break_even is None or trade.offered < settings.min_conversations:
        return (
            False,
            f"Offered in {counted(trade.offered, 'conversation')}; a verdict needs {settings.min_conversations}.",
        )
    used = f"Used in {trade.share:.1%} of the conversations that offered it"
    if trade.saving <= 0:
        return False, f"{used}; discovery would pay only below {trade.break_even:.1%}."
    if trade.share > settings.max_deferred_share:
        return False, f"{used}: cheaper behind discovery, but too many would wait for it."
    if trade.busiest[0] > settings.max_deferred_share:
        return False, f"{used}, but in {trade.busiest[0]:.0%} of {trade.busiest[1]}: it belongs in that job's toolset."
    return True, f"{used}; discovery pays below {trade.break_even:.1%}."


def _why_resident(tool_id: str, survey: Survey) -> str | None:
    if survey.consequences.get(tool_id) == "recovery":
        return "A recovery tool must be at hand when it is needed."
    traits = survey.traits[tool_id]
    if traits.is_destructive or traits.is_irreversible or survey.needs_approval(tool_id):
        return "Behind a dispatcher it could no longer be gated by its name."
    if tool_id in survey.verdicts and survey.verdicts[tool_id].ground == "others":
        return "Only other agents call it: take it off this menu."
    return None


def discovery_for(tail: Iterable[Trade], survey: Survey) -> dict[str | None, list[Tool]]:
    """For each server, the dispatcher that it has, or else a drafted pair. A proxy stands before one server."""
    by_server = defaultdict(list)
    for trade in tail:
        by_server[trade.tool.server].append(trade)
    entries = {}
    for server, trades in by_server.items():
        sources = {tool_id for trade in trades for tool_id in trade.sources}
        menus = [load.sizes for load in survey.history.today if not sources.isdisjoint(load.sizes)]
        dispatchers = (survey.tools[key] for key in sorted(survey.history.dispatchers & survey.tools.keys()))
        own = [tool for tool in dispatchers if tool.server == server and all(tool.tool_id in menu for menu in menus)]
        infix = name_words(server or "", keep_digits=True) if len(by_server) > 1 else ()
        entries[server] = own[:1] or _draft_discovery([trade.tool for trade in trades], infix, survey)
    return entries


def _draft_discovery(tools: list[Tool], infix: Sequence[str], survey: Survey) -> list[Tool]:
    server, taken = tools[0].server, names_of(survey.tools.values())
    names = ("_".join([verb, *infix])[: MAX_NAME - 14] + "_capability" for verb in ("find", "invoke"))
    find, invoke = (first_free([name], taken) for name in names)
    reach = f" There are {len(tools)}."
    if len(tools) <= MAX_NAMED:
        reach = f" They include {', '.join(sorted(tool.bare_name for tool in tools))}."

    def schema(**properties: dict[str, str]) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    definitions = (
        Definition(
            find,
            f"Use when no other tool covers the task. Returns the {MATCHES} rarely used operations that best fit an "
            f"intent, with their arguments.{reach}",
            schema(intent={"type": "string"}),
            {"readOnlyHint": True},
        ),
        Definition(
            invoke,
            f"Run an operation that {find} returned. Do not use it for a tool that is already listed.",
            schema(name={"type": "string"}, arguments={"type": "object"}),
        ),
    )
    return [new_tool(definition, server) for definition in definitions]


def trade_row(trade: Trade) -> TailRow:
    has_history = trade.offered > 0 and trade.survey.history.can_replay
    return TailRow(
        *trade.tool.labels,
        verdict="defer" if trade.is_deferred else "resident",
        reason=trade.reason,
        conversations=trade.survey.history.conversations[trade.tool.tool_id],
        use_share=trade.share,
        break_even_share=trade.break_even,
        definition_tokens=trade.tokens,
        resident_tokens=round(trade.resident_tokens) if has_history else None,
        discovery_tokens=round(trade.discovery_tokens) if has_history else None,
    )
