"""What the traces show of each job: the menus that it sent, what they cost, and the tools that it used."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import msgspec
from duckdb import DuckDBPyConnection

from toolsift_ingest.records import Definition
from toolsift_queries import runner
from toolsift_queries.collapse.jobs import Job, Opening, name_jobs
from toolsift_queries.collapse.settings import PlanSettings
from toolsift_queries.collapse.tool import Tool

# A menu is retired once it has been missing for so long that its former pace would have brought this many runs.
RETIRED_AFTER_RUNS = 5
HOUR = 3600
MOST_COMPARISONS = 10_000
_MenuRequests = dict[frozenset[str], float]  # By the tools of a menu.


class Use(NamedTuple):
    opening: Opening
    tool_id: str
    uses: int
    calls: int
    runs: int
    conversations: int


@dataclass
class Load:
    """The requests of one job with one menu, to one family of models."""

    job: Job
    family: str
    sizes: dict[str, int]  # Tokens of each tool, by tool_id.
    runs: int = 0
    watched_runs: int = 0  # Those whose calls would be in the traces.
    requests: float = 0
    priced_requests: int = 0
    menu_fit: float = 0
    menu_token_usd: float = 0
    other_tokens: float = 0
    other_usd: float = 0


@dataclass
class History:
    tools: dict[str, Tool]  # Today's, by tool_id.
    family: str  # Of most requests.
    job_of: dict[Opening, Job]
    past: list[Load]
    today: list[Load]  # Today's menus and definitions, each weighted by its job's past requests.
    uses: list[Use]
    dispatchers: set[str]
    can_replay: bool  # `past` holds recorded requests with menus.
    runs_using: dict[str, Counter[Job]] = field(default_factory=lambda: defaultdict(Counter))
    runs_offered: dict[str, Counter[Job]] = field(default_factory=lambda: defaultdict(Counter))
    runs: Counter[Job] = field(default_factory=Counter)
    use_counts: Counter[str] = field(default_factory=Counter)
    calls: Counter[str] = field(default_factory=Counter)
    conversations: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        for use in self.uses:
            # A run that began before the window has its first use outside it.
            self.runs_using[use.tool_id][self.job_of[use.opening]] += use.runs or 1
            self.use_counts[use.tool_id] += use.uses
            self.calls[use.tool_id] += use.calls
            self.conversations[use.tool_id] += use.conversations
        for load in self.past:
            self.runs[load.job] += load.runs
        for load in self.past:
            for tool_id in load.sizes:
                offered = self.runs_offered[tool_id]
                offered[load.job] = min(offered[load.job] + load.watched_runs, self.runs[load.job])

    @cached_property
    def requests(self) -> Counter[Job]:
        requests: Counter[Job] = Counter()
        for load in self.past:
            requests[load.job] += round(load.requests)
        return requests

    @cached_property
    def request_tokens(self) -> dict[Job, float]:
        """What one more round trip costs each job: its mean request, input and output."""
        means: dict[Job, float] = defaultdict(float)
        for load in self.past:
            means[load.job] += (load.other_tokens + load.menu_fit * sum(load.sizes.values())) / self.requests[load.job]
        return dict(means)

    def requests_a_run(self, job: Job) -> float:
        return self.requests[job] / max(1, self.runs[job])

    def readings(self, job: Job) -> float:
        """How often a result is read: it stays in the history, on average for half of its run."""
        return 1 + self.requests_a_run(job) / 2

    @cached_property
    def family_shares(self) -> dict[str, float]:
        total = sum(load.requests for load in self.today)
        shares: dict[str, float] = defaultdict(float)
        for load in self.today:
            shares[load.family] += load.requests / total
        return shares

    def tokens(self, tools: Iterable[Tool]) -> int:
        """In the mean request, since each family of models renders a definition in its own way."""
        return round(sum(tool.tokens(name) * share for tool in tools for name, share in self.family_shares.items()))


def read_history(connection: DuckDBPyConnection, settings: PlanSettings) -> History:
    """The connection has the temp tables of usage/offers.sql."""
    uses, dispatchers, dispatched = _read_uses(connection)
    # One record dated in the future must not retire every real menu.
    horizon = datetime.now(UTC).replace(tzinfo=None) + timedelta(days=1)
    rows = runner.run(connection, "collapse/questions/loads", horizon=horizon).fetchall()
    menus = {
        tuple(key): dict(zip(tool_ids, tokens, strict=True))
        for *key, tool_ids, tokens in runner.run(connection, "collapse/questions/menus").fetchall()
    }
    profiles: dict[Opening, Counter[str]] = {Opening(*row[:3]): Counter() for row in rows}
    for use in uses:
        profiles.setdefault(use.opening, Counter())[use.tool_id] += use.runs
    job_of = name_jobs(profiles, settings)

    past: dict[tuple[Job, int | None, str, tuple[int, ...]], Load] = {}
    sightings: dict[tuple[str | None, str | None], list[_Sighting]] = defaultdict(list)
    for agent, flow, opener, label_set, menu, family, *sums, first, last in rows:
        job = job_of[Opening(agent, flow, opener)]
        sizes = menus.get((agent, label_set, menu, family), {})
        load = past.setdefault((job, menu, family, tuple(sizes.values())), Load(job, family, sizes))
        for name, value in zip(_SUMS, sums, strict=True):
            setattr(load, name, getattr(load, name) + value)
        if load.sizes:
            sightings[agent, flow].append(_Sighting(menu, sums[0], first, last))
    live = {labels: _live_menus(seen) for labels, seen in sightings.items()}
    current = [load for (job, menu, *_), load in past.items() if load.sizes and menu in live.get(job[:2], ())]

    tools, listed, family = _read_tools(connection)
    # Where a menu is known, a called name that is not on it is a mistake or a removed tool.
    agents_with_menus = {load.job.agent for load in current}.union(*listed.values())
    is_for_all = any(None in agents for agents in listed.values())
    called = {use.tool_id for use in uses if not is_for_all and use.opening.agent not in agents_with_menus}
    wanted = called.union(listed, *(load.sizes for load in current))
    tools = {tool_id: tool for tool_id, tool in tools.items() if tool_id in wanted}

    def catalog_of(agent: str | None) -> dict[str, int]:
        return {key: tools[key].tokens(family) for key, agents in listed.items() if agents & {None, agent}}

    loads = list(past.values())
    if current:
        today = _as_of_today(current, loads, tools)
    elif listed and (rows or not dispatched.isdisjoint(listed)):  # The traces show that the catalog was not sent.
        today = [Load(Job(None, None), family, {}, requests=1)]
    elif listed and uses:
        loads = today = _guessed_loads(uses, job_of, family, catalog_of)
    else:
        agents: list[str | None] = [*sorted(filter(None, set().union(*listed.values())))]
        today = [Load(Job(agent, None), family, catalog_of(agent), requests=1) for agent in agents or [None]]
    return History(tools, family, job_of, loads, today, uses, dispatchers, can_replay=bool(current))


def _guessed_loads(
    uses: list[Use], job_of: dict[Opening, Job], family: str, catalog_of: Callable[[str | None], dict[str, int]]
) -> list[Load]:
    """For a log of calls alone: a request for each call and one for each answer, all carrying the agent's catalog."""
    loads = {job: Load(job, family, catalog_of(job.agent)) for job in sorted(set(job_of.values()), key=str)}
    for use in uses:
        load, runs = loads[job_of[use.opening]], use.runs * (use.tool_id == use.opening.opener_id)
        load.runs = load.watched_runs = load.runs + runs
        load.requests = load.menu_fit = load.requests + use.calls + runs
    return list(loads.values())


_SUMS = (
    "runs",
    "watched_runs",
    "requests",
    "priced_requests",
    "menu_fit",
    "menu_token_usd",
    "other_tokens",
    "other_usd",
)


class _Sighting(NamedTuple):
    menu: int
    runs: int
    first: float | None
    last: float | None


def _live_menus(sightings: list[_Sighting]) -> set[int]:
    """Menus that take turns, by phase or by a tool search, are all live. One that was replaced is not."""
    by_menu = defaultdict(list)
    for sighting in sightings:
        by_menu[sighting.menu].append(sighting)
    end = max((each.last for each in sightings if each.last is not None), default=0)
    live = set()
    for menu, seen in by_menu.items():
        times = [moment for each in seen if each.last is not None for moment in (each.first or each.last, each.last)]
        pace = max(1, sum(each.runs for each in seen)) / (max(times) - min(times) + HOUR) if times else 0
        if pace * (end - max(times, default=end)) < RETIRED_AFTER_RUNS:
            live.add(menu)
    return live


def _as_of_today(current: list[Load], past: Iterable[Load], tools: dict[str, Tool]) -> list[Load]:
    """A retired menu's requests go to the live menus, of the same agent and flow, whose tools are most like its own."""
    ever = _requests_by_tools(past)
    growth = {labels: _growth(live, ever[labels]) for labels, live in _requests_by_tools(current).items()}
    return [
        Load(
            load.job,
            load.family,
            {tool_id: tools[tool_id].tokens(load.family) for tool_id in load.sizes},
            requests=load.requests * growth[load.job[:2]].get(frozenset(load.sizes), 1),
        )
        for load in current
    ]


def _requests_by_tools(loads: Iterable[Load]) -> dict[tuple[str | None, str | None], _MenuRequests]:
    requests: dict[tuple[str | None, str | None], _MenuRequests] = defaultdict(lambda: defaultdict(float))
    for load in loads:
        if load.sizes:
            requests[load.job.agent, load.job.flow][frozenset(load.sizes)] += load.requests
    return requests


def _growth(live: _MenuRequests, ever: _MenuRequests) -> _MenuRequests:
    """By how much each live menu's requests grow once it has those of the menus that it replaced."""
    retired = {tools: left for tools, requests in ever.items() if (left := requests - live.get(tools, 0))}
    if len(retired) * len(live) > MOST_COMPARISONS:  # Menus that differ so often have no line of descent.
        return dict.fromkeys(live, sum(ever.values()) / sum(live.values()))
    growth = dict.fromkeys(live, 1.0)
    for old, requests in retired.items():
        likeness = {new: len(old & new) / len(old | new) for new in live}
        best = max(likeness.values())
        heirs = [new for new in live if likeness[new] == best]
        gain = requests / sum(live[new] for new in heirs)
        for new in heirs:
            growth[new] += gain
    return growth


def _read_uses(connection: DuckDBPyConnection) -> tuple[list[Use], set[str], set[str]]:
    """A dispatched call is a use of its target and of its dispatcher. Also returns those two sets of tools."""
    uses, dispatchers, dispatched = [], set(), set()
    for *opening, tool_id, dispatcher, count, calls, runs, conversations in runner.run(
        connection, "collapse/questions/uses"
    ).fetchall():
        for used in filter(None, (tool_id, dispatcher)):
            uses.append(Use(Opening(*opening), used, count, calls, runs, conversations))
        if dispatcher:
            dispatchers.add(dispatcher)
            dispatched.add(tool_id)
    return uses, dispatchers, dispatched


def _read_tools(connection: DuckDBPyConnection) -> tuple[dict[str, Tool], dict[str, set[str | None]], str]:
    """Every known tool, the agents that current catalogs list each for, and the family of models to count for."""
    tools, listed, family = {}, {}, "generic"
    for *row, agents, sized_for, prose_tokens, sizes in runner.run(connection, "collapse/questions/tools").fetchall():
        tool_id, name, bare_name, server, offered_as, description, schema, hints, *rest = row
        is_deferred, is_hosted, is_free_form, is_strict, extras = rest
        schema, hints, extras = (text and msgspec.json.decode(text) for text in (schema, hints, extras))
        definition = Definition(
            offered_as or name,
            description,
            schema,
            hints,
            server,
            is_deferred,
            is_hosted,
            is_free_form,
            is_strict,
            extras,
        )
        tokens = {} if definition.is_deferred else dict(sizes or ())
        tools[tool_id] = Tool(tool_id, name, bare_name, server, definition, prose_tokens, tokens)
        family = sized_for or family
        if agents:
            listed[tool_id] = set(agents)
    return tools, listed, family
