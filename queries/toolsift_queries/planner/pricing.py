"""Applies steps to menus one after another. Each is priced on what the last one left, so no saving counts twice."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from toolsift_queries import runner
from toolsift_queries.collapse.history import Load
from toolsift_queries.collapse.jobs import Job
from toolsift_queries.collapse.survey import Survey
from toolsift_queries.collapse.tool import Tool


class Loss(NamedTuple):
    """Tools that a job, or every job, can no longer reach in any way."""

    tool_ids: Collection[str] = ()
    job: Job | None = None


@dataclass
class Change:
    removed: list[Tool]
    added: list[Tool] = field(default_factory=list)
    beside: list[Tool] = field(default_factory=list)  # Menus that hold one of these get `added` too.
    sharing: list[Tool] = field(default_factory=list)  # The steps that remove these split the cost of `added`.
    job: Job | None = None
    round_trips_saved: Mapping[Job, int] = field(default_factory=dict)
    tokens_read: Mapping[Job, float] = field(default_factory=dict)  # Listings and help texts.


class Saving(NamedTuple):
    tokens: float = 0
    usd: float = 0
    is_priced: bool = True  # For some of the requests that it touches, or it touches none.
    is_partial: bool = False


class Menus:
    """Copies of some loads, as the steps so far have left them."""

    def __init__(self, loads: Iterable[Load]) -> None:
        self.loads = [replace(load, sizes=dict(load.sizes)) for load in loads]
        self._holding: dict[str, set[int]] = defaultdict(set)
        for place, load in enumerate(self.loads):
            for tool_id in load.sizes:
                self._holding[tool_id].add(place)

    def apply(self, change: Change) -> list[tuple[Load, int]]:
        """Each load that it touches, with the tokens by which its menu shrank."""
        shrunk = []
        for place in sorted(set().union(*(self._holding[tool.tool_id] for tool in change.removed + change.beside))):
            load = self.loads[place]
            if change.job is not None and load.job != change.job:
                continue
            tokens = sum(load.sizes.pop(tool.tool_id, 0) for tool in change.removed)
            for tool in change.removed:
                self._holding[tool.tool_id].discard(place)
            waiting = sum(load.sizes.get(tool.tool_id, 0) for tool in change.sharing)
            share = tokens / (tokens + waiting) if waiting else 1
            for tool in change.added:
                paid = load.sizes.get(tool.tool_id, 0)
                load.sizes[tool.tool_id] = paid + round(share * (tool.tokens(load.family) - paid))
                self._holding[tool.tool_id].add(place)
                tokens -= load.sizes[tool.tool_id] - paid
            shrunk.append((load, tokens))
        return shrunk


@dataclass
class _Bill:
    """One job's recorded requests, at the present size of its menus."""

    requests: float = 0
    priced_requests: int = 0
    tokens: float = 0
    usd: float = 0
    other_tokens: float = 0
    other_usd: float = 0
    kept: float = 1  # The requests that the job would have made, as a share of those that it did.


class Bills:
    """The history, paid for again with each step in force. A round trip costs what its job's mean request does."""

    def __init__(self, past: Iterable[Load]) -> None:
        self._menus = Menus(past)
        self._bills: dict[Job, _Bill] = defaultdict(_Bill)
        for load in self._menus.loads:
            bill, size = self._bills[load.job], sum(load.sizes.values())
            bill.requests += load.requests
            bill.priced_requests += load.priced_requests
            bill.tokens += load.other_tokens + load.menu_fit * size
            bill.usd += load.other_usd + load.menu_token_usd * size
            bill.other_tokens += load.other_tokens
            bill.other_usd += load.other_usd

    def apply(self, change: Change) -> Saving:
        tokens = usd = 0.0
        touched: list[Load | _Bill] = []
        for load, shrunk in self._menus.apply(change):
            bill = self._bills[load.job]
            bill.tokens -= shrunk * load.menu_fit
            bill.usd -= shrunk * load.menu_token_usd
            tokens += bill.kept * shrunk * load.menu_fit
            usd += bill.kept * shrunk * load.menu_token_usd
            touched.append(load)
        for job in sorted(change.round_trips_saved.keys() & self._bills.keys(), key=lambda job: job.name):
            bill, read = self._bills[job], change.tokens_read.get(job, 0)
            fewer = min(bill.kept, change.round_trips_saved[job] / bill.requests)
            bill.kept -= fewer
            tokens += fewer * bill.tokens - read
            usd += fewer * bill.usd - read * bill.other_usd / max(1, bill.other_tokens)
            touched.append(bill)
        is_priced = not touched or any(each.priced_requests for each in touched)
        return Saving(tokens, usd, is_priced, any(each.priced_requests < each.requests for each in touched))


def tokens_per_request(loads: Collection[Load], without: Collection[str] = ()) -> int:
    sizes = (load.requests * sum(n for key, n in load.sizes.items() if key not in without) for load in loads)
    return round(sum(sizes) / sum(load.requests for load in loads))


def count_lacking(survey: Survey, losses: list[Loss], *, is_once: bool) -> list[int]:
    """The conversations that used a tool of each loss. With `is_once`, each counts at its first loss alone."""
    openings = defaultdict(set)
    for use in survey.history.uses:
        openings[use.tool_id].add(use.opening)
    rows = [
        {"tally": 0 if is_once else step, "step": step, "tool_id": tool_id, **opening._asdict()}
        for step, loss in enumerate(losses)
        for tool_id in loss.tool_ids
        for opening in openings[tool_id]
        if loss.job is None or loss.job == survey.history.job_of[opening]
    ]
    counts = dict(runner.run(survey.connection, "planner/lacking", losses=rows).fetchall()) if rows else {}
    return [counts.get(step, 0) for step in range(len(losses))]
