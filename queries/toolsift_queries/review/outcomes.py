"""Which tools and problems go with conversations that fail. This is association: hard tasks draw both."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from toolsift_queries.review.chance import Share, gap_interval, p_value, threshold


class Association(Struct, frozen=True):
    title: str
    tool_id: str
    problem_id: str | None
    measure: str  # `success`, or `score` where a conversation counts as failed if it scored below the median.
    conversations: int
    failed: int
    failure_rate: float
    other_conversations: int
    other_failed: int
    other_failure_rate: float
    gap: float
    gap_low: float
    gap_high: float
    p_value: float
    is_clear: bool


def associations(rows: Sequence[Mapping[str, Any]], problems: Mapping[str, tuple[str, str]]) -> list[Association]:
    """From outcomes.sql, and problems' titles and tools. Clear gaps lead, each by the least that its counts support.

    What is in every conversation has nothing to be compared with, and is left out.
    """
    compared = [
        (row, Share(row["failed"], row["conversations"]), Share(row["other_failed"], row["other_conversations"]))
        for row in rows
        if row["other_conversations"]
    ]
    tests = [p_value(others, own) for _, own, others in compared]
    limit = threshold(tests)
    found = []
    for (row, own, others), test in zip(compared, tests, strict=True):
        subject = row["subject"]
        title, tool_id = problems.get(subject, (subject, subject))
        low, high = gap_interval(own, others)
        found.append(
            Association(
                title=title,
                tool_id=tool_id,
                problem_id=subject if subject in problems else None,
                measure="score" if row["by_score"] else "success",
                conversations=own.total,
                failed=own.hurt,
                failure_rate=own.rate,
                other_conversations=others.total,
                other_failed=others.hurt,
                other_failure_rate=others.rate,
                gap=own.rate - others.rate,
                gap_low=low,
                gap_high=high,
                p_value=test,
                is_clear=test <= limit,
            )
        )
    return sorted(found, key=lambda one: (one.gap <= 0, not (one.is_clear and one.gap > 0), -one.gap_low))
