"""What taking a tool off the menu has saved, measured on the requests made since."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from toolsift_queries import runner

BASELINE = timedelta(days=14)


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
    requests: int  # Since then, those that would have carried it.
    tokens: float | None
    usd: float | None


class Menus:
    """The size of some tools in each agent's requests, day by day."""

    def __init__(self, connection: DuckDBPyConnection, tool_ids: Collection[str]) -> None:
        self.by_agent: dict[str | None, list[Stretch]] = defaultdict(list)
        rows = runner.run(connection, "review/stretches", tool_ids=sorted(tool_ids)).fetchall()
        for agent, first_at, last_at, requests, token_usd, sizes in rows:
            self.by_agent[agent].append(Stretch(first_at, last_at, requests, token_usd, dict(sizes)))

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
        for agent, stretches in self.by_agent.items():
            if not (carrying := [stretch for stretch in stretches if stretch.carries(tool_id)]):
                continue
            last_at = max(stretch.last_at for stretch in carrying)
            after = [stretch for stretch in stretches if stretch.first_at > last_at]
            if after and ((agent, tool_id) in removed or any(tool_id in stretch.sizes for stretch in after)):
                start = max(last_at - BASELINE, carrying[0].first_at)
                gone.append(([stretch for stretch in stretches if start <= stretch.last_at <= last_at], after))
            elif stretches[-1].last_at >= decided_at:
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
            size = _mean(before, [tool_id])
            growth = _mean(after, successors) - _mean(before, successors)
            saved = size and size - growth * size / _mean(before, {tool_id, *peers})
            tokens += saved * _requests(after)
            usd += saved * sum(stretch.token_usd or 0 for stretch in after)
        gone_at = min(after[0].first_at for _, after in gone)
        return Saving(
            gone_at,
            still_offered_by,
            round(requests),
            tokens if is_sized else None,
            usd if is_sized and is_priced else None,
        )


def _requests(stretches: Sequence[Stretch]) -> int:
    return sum(stretch.requests for stretch in stretches)


def _mean(stretches: Sequence[Stretch], tool_ids: Collection[str]) -> float:
    """The tokens of these tools in the average request."""
    total = sum((stretch.sizes.get(tool_id) or 0) * stretch.requests for stretch in stretches for tool_id in tool_ids)
    return total / _requests(stretches)
