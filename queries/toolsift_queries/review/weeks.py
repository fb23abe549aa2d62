"""Which week to review. A week runs from Monday to Sunday in the user's time zone."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from toolsift_ingest.errors import ToolsiftError

WEEK = timedelta(weeks=1)
DAY = timedelta(days=1)
HABIT_SPAN = 2 * WEEK  # Of data, before a weekday that never holds any is taken for a day off.


def monday_of(day: date) -> date:
    return day - timedelta(days=day.weekday())


def parse_week(week: str | date) -> date:
    """The Monday of the week that holds a date, or of an ISO week such as 2026-W33."""
    try:
        if isinstance(week, str):
            week = date.fromisoformat(re.sub(r"w(\d)$", r"w0\1", week.strip().lower()).upper())
        monday = monday_of(week.date() if isinstance(week, datetime) else week)
        monday - 2 * WEEK, monday + 2 * WEEK  # Raises at the ends of the calendar.
    except (ValueError, OverflowError) as error:
        raise ToolsiftError(
            f"{week!r} is not a week. Give any date in it (2026-08-14) or its number (2026-W33)."
        ) from error
    return monday


class Calendar:
    """The days that hold data, in order."""

    def __init__(self, days: Sequence[date], today: date) -> None:
        self.days, self.today = days, today
        has_habits = bool(days) and days[-1] - days[0] >= HABIT_SPAN
        self.working_days = {day.weekday() for day in days} if has_habits else set(range(7))

    def weeks(self) -> dict[date, int]:
        """The Monday of each week with data, newest first, and how many of its days hold some."""
        return Counter(map(monday_of, reversed(self.days)))

    def is_complete(self, monday: date) -> bool:
        """The week is over, and the data starts before it and ends after it, but for days that are always quiet."""
        return (
            bool(self.days)
            and monday + WEEK <= self.today
            and self.days[0] <= monday + DAY * min(self.working_days)
            and self.days[-1] >= monday + DAY * max(self.working_days)
        )

    def default_week(self) -> date:
        """The last complete week, or with none the week that has most data."""
        weeks = self.weeks()
        return next(filter(self.is_complete, weeks), None) or max(weeks, key=weeks.__getitem__)
