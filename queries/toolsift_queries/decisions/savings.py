"""What taking a tool off the menu has saved, measured on the requests made since, or else on the catalogs."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from toolsift_queries import runner

BASELINE = timedelta(days=14)
RETIRED_AFTER = timedelta(days=30)  # An agent that was silent so long, while others went on, is not waited for.


class Stretch(NamedTuple):
    """A row of stretches.sql."""

    first_at: datetime
    last_at: datetime
    requests: int
    token_usd: float | None
    sizes: dict[str, int | None]  # 0 for a deferred tool, and None for a name alone.

    def carries(self, tool_id: str) -> bool:
        return self.sizes.get(tool_id, 0) != 0


class Saving(NamedTuple):
    gone_at: datetime | None  # When it first left an agent's menu.
    still_offered_by: list[str | None]
    requests: float  # Since then, those that would have carried it.
    tokens_per_request: float | None
    usd: float | None


class Menus:
    """The size of some tools in each agent's requests, day by day."""

    def __init__(self, connection: DuckDBPyConnection, tool_ids: Collection[str]) -> None:
        self.by_agent: dict[str | None, list[Stretch]] = defaultdict(list)
        rows = runner.run(connection, "decisions/stretches", tool_ids=sorted(tool_ids)).fetchall()
        for agent, first_at, last_at, requests, token_usd, sizes in rows:
            self.by_agent[agent].append(Stretch(first_at, last_at, requests, token_usd, dict(sizes)))

    def last_carrying(self, tool_id: str) -> Stretch | None:
        carrying = (
            stretch for stretches in self.by_agent.values() for stretch in stretches if stretch.carries(tool_id)
        )
        return max(carrying, key=lambda stretch: stretch.last_at, default=None)

    def offers(self, tool_ids: Collection[str]) -> bool:
        return any(map(self.last_carrying, tool_ids))

    def saving(
        self,
        tool_id: str,
        decided_at: datetime,
        removed: Mapping[tuple[str | None, str], datetime],
        successors: Collection[str] = (),
        peers: Collection[str] = (),
    ) -> Saving:
        """The tool's tokens, less its part of what `successors` grew by. It shares those with `peers`, by size."""
        gone: list[tuple[list[Stretch], list[Stretch]]] = []
        still_offered_by = []
        latest = self.last_carrying(tool_id)
        active_from = min(decided_at, latest.last_at if latest else decided_at) - RETIRED_AFTER
        for agent, stretches in self.by_agent.items():
            if not (carrying := [stretch for stretch in stretches if stretch.carries(tool_id)]):
                continue
            last_at = max(stretch.last_at for stretch in carrying)
            after = [stretch for stretch in stretches if stretch.first_at > last_at]
            if after and ((agent, tool_id) in removed or any(tool_id in stretch.sizes for stretch in after)):
                start = max(last_at - BASELINE, carrying[0].first_at)
                gone.append(([stretch for stretch in stretches if start <= stretch.last_at <= last_at], after))
            elif stretches[-1].last_at >= active_from:
                still_offered_by.append(agent)
        if not gone:
            return Saving(None, still_offered_by, 0, None, None)

        requests = tokens = usd = 0.0
        is_sized = is_priced = True
        for before, after in gone:
            carrying = [stretch for stretch in before if stretch.carries(tool_id)]
            requests += _requests(after) * _requests(carrying) / _requests(before)
            is_sized &= all(stretch.sizes[tool_id] is not None for stretch in carrying)
            is_priced &= all(stretch.token_usd is not None for stretch in after)
            saved = _net_tokens(tool_id, before, after, successors, peers)
            tokens += saved * _requests(after)
            usd += saved * sum(stretch.token_usd or 0 for stretch in after)
        gone_at = min(after[0].first_at for _, after in gone)
        return Saving(
            gone_at,
            still_offered_by,
            requests,
            tokens / requests if is_sized and requests else None,
            usd if is_sized and is_priced else None,
        )


class Catalogs:
    """The size of every tool in each catalog of some tools' servers. A log of MCP traffic has these and no requests."""

    def __init__(self, connection: DuckDBPyConnection, servers: Mapping[str, str | None]) -> None:
        """`servers` has the server of each `tool_id`."""
        self._servers = servers
        self._editions: dict[str | None, list[Stretch]] = defaultdict(list)
        for server, taken_at, sizes in runner.run(connection, "decisions/editions", tool_ids=list(servers)).fetchall():
            moment = taken_at or datetime.min
            self._editions[server].append(Stretch(moment, moment, 1, None, dict(sizes)))

    def offers(self, tool_ids: Collection[str]) -> bool:
        return any(editions[-1].carries(tool_id) for editions in self._editions.values() for tool_id in tool_ids)

    def departure(self, tool_id: str, decided_at: datetime, offered: Stretch | None) -> tuple[Stretch, Stretch] | None:
        """The last list that had a tool and the first that lacked it. `offered` is the last of a request."""
        editions = self._editions[self._servers[tool_id]]
        holding = [stretch for stretch in (*editions, offered) if stretch and stretch.carries(tool_id)]
        if not holding:
            return None
        last_at = max(stretch.last_at for stretch in holding)
        later = [edition for edition in editions if edition.first_at > last_at]
        # An undated catalog may be newer than a dated one, unless that was taken after the decision.
        if not later or (last_at == datetime.min and later[-1].first_at < decided_at):
            return None
        return next((edition for edition in reversed(editions) if edition.carries(tool_id)), holding[-1]), later[0]


def listed_saving(
    tool_id: str, before: Stretch, after: Stretch, successors: Collection[str], peers: Collection[str]
) -> Saving:
    """As `Menus.saving`, from two catalogs."""
    tokens = _net_tokens(tool_id, [before], [after], successors, peers) if before.sizes[tool_id] else None
    return Saving(after.first_at, [], 0, tokens, None)


def _net_tokens(
    tool_id: str,
    before: Sequence[Stretch],
    after: Sequence[Stretch],
    successors: Collection[str],
    peers: Collection[str],
) -> float:
    size = _mean(before, [tool_id])
    growth = _mean(after, successors) - _mean(before, successors)
    return size and size - growth * size / _mean(before, {tool_id, *peers})


def _requests(stretches: Sequence[Stretch]) -> int:
    return sum(stretch.requests for stretch in stretches)


def _mean(stretches: Sequence[Stretch], tool_ids: Collection[str]) -> float:
    """The tokens of these tools in the average request."""
    total = sum((stretch.sizes.get(tool_id) or 0) * stretch.requests for stretch in stretches for tool_id in tool_ids)
    return total / _requests(stretches)
