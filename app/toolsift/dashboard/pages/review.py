"""The weekly review: what to do first, and what changed since the week before."""

import streamlit as st

from toolsift.dashboard import report
from toolsift.dashboard.address import select
from toolsift.dashboard.view import View
from toolsift_queries.review.weeks import DAY, WEEK, Calendar

LONGER_PERIODS = (14, 28, 90)  # Days.


def show(view: View) -> None:
    calendar = view.ask_unfiltered(view.store.calendar, timezone=view.filters.get("timezone"))
    longer, period = _longer_periods(calendar), None
    toolbar = st.container(horizontal=True, vertical_alignment="bottom")
    if weeks := calendar.weeks():
        titles = {key: title for key, (title, _) in longer.items()} | {
            str(day): f"{day} to {day + WEEK - DAY}{'' if calendar.is_complete(day) else ', in part'}" for day in weeks
        }
        usual = "The last complete week" if any(map(calendar.is_complete, weeks)) else "The fullest week"
        with toolbar:
            period = select("Period", "week", list(titles), placeholder=usual, titles=titles, width=280)
    if period in longer:
        review = view.ask(
            view.store.review, since=calendar.days[-1] - DAY * longer[period][1] + DAY, until=calendar.days[-1]
        )
    else:
        review = view.ask(view.store.review, period, since=None, until=None)
    with toolbar:
        report.exports(review, f"review-{review.first_day}" if review.first_day else "review")
    report.show(review)


def _longer_periods(calendar: Calendar) -> dict[str, tuple[str, int]]:
    """The title and the number of days of each period that ends with the data."""
    if not calendar.days:
        return {}
    periods = {f"{days}d": (f"The last {days} days", days) for days in LONGER_PERIODS}
    return periods | {"all": ("All the data", (calendar.days[-1] - calendar.days[0]).days + 1)}
