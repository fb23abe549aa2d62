"""Which problems are new, worse, better or fixed."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from toolsift_queries.review.chance import FALSE_DISCOVERY_RATE, Share, p_value, threshold
from toolsift_queries.review.changes import Change
from toolsift_queries.review.wording import phrase

# In the order in which a review lists them.
TRENDS = ("new", "worse", "fixed", "better", "less seen", "no clear change", "not compared")
GONE = {"conversations": 0, "findings": 0, "calls": 0, "wasted_tokens": None, "wasted_usd": None}


class Problem(Struct, frozen=True):
    title: str
    trend: str
    conversations: int
    conversations_before: int | None
    p_value: float | None
    related_change: str | None
    unrecovered_conversations: int
    findings: int
    calls: int
    wasted_tokens: int | None
    wasted_usd: float | None
    first_at: datetime | None
    is_first_seen: bool
    pattern: str
    description: str  # What its rule finds.
    cause: str | None
    kind: str | None
    confidence: str
    tool_id: str
    action: str | None
    parameter: str | None
    intended_tool_id: str | None
    problem_id: str
    conversation_id: str
    call_index: int
    evidence: str | None
    fix: str | None


class Exposure:
    """The rows of exposure.sql: how many conversations of a period could have shown a problem."""

    def __init__(self, rows: Sequence[tuple[str | None, int, int]]) -> None:
        self.checked = {tool_id: checked for tool_id, _, checked in rows}
        self.conversations = next(conversations for tool_id, conversations, _ in rows if tool_id is None)


def side_by_side(
    now: Sequence[Mapping[str, Any]], before: Sequence[Mapping[str, Any]], histories: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """One row per problem in the `problems()` of either period, with its row of histories.sql."""
    rows = {row["problem_id"]: {**row, **GONE, "conversations_before": row["conversations"]} for row in before}
    for row in now:
        rows[row["problem_id"]] = {"conversations_before": 0, **rows.get(row["problem_id"], {}), **row}
    return [{**row, **history} for history in histories if (row := rows.get(history["problem_id"], {}))]


def judge(
    rows: Sequence[Mapping[str, Any]],
    before: Exposure | None,
    now: Exposure,
    changes: Sequence[Change],
    removed_tools: Collection[str],
) -> list[Problem]:
    """Give each row of `side_by_side` its trend. Those that moved come first, then the most harmful."""
    totals = before.conversations if before else 0, now.conversations
    tests = [_test(row["conversations_before"], row["conversations"], *totals) for row in rows]
    # A problem too rare to pass even if all its cases fell in one week would only blunt the test for the rest.
    limit = threshold([test for test, row in zip(tests, rows, strict=True) if _could_pass(row, *totals)])
    problems = []
    for row, test in zip(rows, tests, strict=True):
        if before and test <= limit:
            trend = _trend(row, before, now, removed_tools)
        else:
            trend = "no clear change" if before and not _is_hidden_by_size(row, *totals) else "not compared"
        tools = {row["tool_id"], row["intended_tool_id"]}
        related = [change.summary for change in changes if tools.intersection(change.tool_ids)]
        values = {
            **row,
            "title": phrase(row),
            "description": row["title"],
            "trend": trend,
            "p_value": test,
            "related_change": related[-1] if related else None,
            **({} if before else {"conversations_before": None, "is_first_seen": False, "p_value": None}),
        }
        problems.append(Problem(**{name: values[name] for name in Problem.__struct_fields__}))
    return sorted(
        problems,
        key=lambda problem: (
            min(TRENDS.index(problem.trend), TRENDS.index("no clear change")),
            -problem.conversations,
            -(problem.conversations_before or 0),
            -(problem.wasted_tokens or 0),
            problem.problem_id,
        ),
    )


def _is_hidden_by_size(row: Mapping[str, Any], total_before: int, total_now: int) -> bool:
    """One period is far the quieter, and the same shares would differ clearly were it as busy as the other."""
    larger = max(total_before, total_now)
    if 2 * min(total_before, total_now) > larger:
        return False
    shares = Share(row["conversations_before"], total_before), Share(row["conversations"], total_now)
    return (
        p_value(*(Share(min(round(share.rate * larger), larger), larger) for share in shares)) <= FALSE_DISCOVERY_RATE
    )


def _test(hurt_before: int, hurt_now: int, total_before: int, total_now: int) -> float:
    return p_value(Share(hurt_before, max(hurt_before, total_before)), Share(hurt_now, max(hurt_now, total_now)))


def _could_pass(row: Mapping[str, Any], total_before: int, total_now: int) -> bool:
    hurt = row["conversations"] + row["conversations_before"]
    early, late = min(hurt, total_before), min(hurt, total_now)
    extremes = ((early, hurt - early), (hurt - late, late))
    return any(_test(one, other, total_before, total_now) <= FALSE_DISCOVERY_RATE for one, other in extremes)


def _trend(row: Mapping[str, Any], before: Exposure, now: Exposure, removed_tools: Collection[str]) -> str:
    hurt_before, hurt_now = row["conversations_before"], row["conversations"]
    if hurt_now * before.conversations > hurt_before * now.conversations:
        return "new" if row["is_first_seen"] else "worse"
    # A fall is a mend only if it holds where the problem could have shown: the tool was still used, and its answers
    # still recorded. For a wrong tool, not calling it is the mend.
    tool = None if row["pattern"] == "wrong_tool" or row["tool_id"] in removed_tools else row["tool_id"]
    chances_before, chances_now = before.checked.get(tool, 0), now.checked.get(tool, 0)
    if row["pattern"] == "wrong_tool" and row["intended_tool_id"]:
        chances_before = before.checked.get(row["intended_tool_id"], 0) + hurt_before
        chances_now = now.checked.get(row["intended_tool_id"], 0) + hurt_now
    fell = hurt_now * chances_before < hurt_before * chances_now
    if not fell or _test(hurt_before, hurt_now, chances_before, chances_now) > FALSE_DISCOVERY_RATE:
        return "less seen"
    return "better" if hurt_now else "fixed"
