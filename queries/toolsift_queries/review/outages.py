"""Tools that stopped working. They are judged by tool, since one outage can give many different messages."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from toolsift_ingest.wording import counted
from toolsift_queries.frames import local
from toolsift_queries.review.chance import Share, p_value

LEAST_CONVERSATIONS = 3
RISE_CHANCE = 0.01
MOSTLY = 0.5  # Of a tool's calls timing out, crashing and the like.
NEARLY_ALWAYS = 0.9  # Of them failing, whatever the message.

Row = Mapping[str, Any]  # Of breakdowns.sql.


class Outage(Struct, frozen=True):
    subject: str  # A tool, or a server of which several tools fail.
    tool_ids: list[str]
    failed_calls: int
    evidence: str
    first_at: datetime | None
    has_worked_since: bool | None
    problem_ids: list[str]  # Of `failures()`.
    problem_id: str
    conversation_id: str
    message: str | None


def outages(now: Sequence[Row], before: Sequence[Row], timezone: str) -> list[Outage]:
    """Those that go on come first, then the largest."""
    earlier = {row["tool_id"]: row for row in before}
    by_server = defaultdict(list)
    for row in now:
        if _is_down(row, earlier.get(row["tool_id"])):
            by_server[row["server"] or row["tool_id"]].append(row)
    found = [_outage(rows, earlier, timezone) for rows in by_server.values()]
    return sorted(found, key=lambda outage: (bool(outage.has_worked_since), -outage.failed_calls))


def _is_down(now: Row, before: Row | None) -> bool:
    """Most of its calls failed on some day or over the whole period, or its failures clearly rose."""
    if any(map(_mostly_failed, (now, *now["days"]))):
        return True
    if not before or now["failed_conversations"] < LEAST_CONVERSATIONS:
        return False
    was, stands = (Share(row["failed_conversations"], row["conversations"] or 0) for row in (before, now))
    return stands.rate > was.rate and p_value(was, stands) < RISE_CHANCE


def _mostly_failed(counts: Row) -> bool:
    return bool(
        counts["failed_conversations"] >= LEAST_CONVERSATIONS
        and (
            counts["outage_calls"] >= MOSTLY * counts["calls"]
            or counts["failed_calls"] >= NEARLY_ALWAYS * counts["calls"]
        )
    )


def _outage(rows: Sequence[Row], earlier: Mapping[str, Row], timezone: str) -> Outage:
    before = [earlier[row["tool_id"]] for row in rows if row["tool_id"] in earlier]
    failed, failed_before = (
        Share(sum(row["failed_calls"] for row in each), sum(row["calls"] for row in each)) for each in (rows, before)
    )
    evidence = f"{failed.hurt:,} of {counted(failed.total, 'call')} failed"
    evidence += f", against {failed_before} in the period before." if before else "."
    first = has_worked_since = None
    if dated := [row for row in rows if row["last_at"]]:
        first, last = min(row["first_at"] for row in dated), max(row["last_at"] for row in dated)
        has_worked_since = all((row["last_worked_at"] or datetime.min) > row["last_at"] for row in dated)
        evidence += (
            f" The failures run from {local(first, timezone):%Y-%m-%d %H:%M} to {local(last, timezone):%Y-%m-%d %H:%M}"
            f" ({timezone}). It has {'' if has_worked_since else 'not '}worked since."
        )
    return Outage(
        subject=rows[0]["tool_id"] if len(rows) == 1 else f"server {rows[0]['server']}",
        tool_ids=[row["tool_id"] for row in rows],
        failed_calls=failed.hurt,
        evidence=evidence,
        first_at=first,
        has_worked_since=has_worked_since,
        problem_ids=[problem_id for row in rows for problem_id in row["problem_ids"]],
        **rows[0]["example"],
    )
