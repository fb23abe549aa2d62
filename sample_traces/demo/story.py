"""What happens when. Days count from the Monday of the last complete week, so any end date tells the same story."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

DAYS = 90
SERVERS = ("tracker", "github", "deploy", "billing")
NEW_SERVER = "wiki"
REMOVED_TOOL = "get_sprint_report"

MODEL_CHANGED = timedelta(days=-40)
TOOL_REMOVED = timedelta(days=-20, hours=6)
SEARCH_REWORDED = timedelta(hours=6)
SEARCH_DOWN = timedelta(days=1)  # Code search fails all day.
SERVER_ARRIVED = timedelta(days=2, hours=6)
RELEASES = (
    (timedelta(days=-DAYS), "2.8.0"),
    (timedelta(days=-62, hours=6), "2.9.0"),
    (MODEL_CHANGED, "2.10.0"),
    (TOOL_REMOVED, "2.11.0"),
    (timedelta(days=-6, hours=6), "2.11.1"),
    (timedelta(days=1, hours=6), "2.12.0"),  # A day before the incident, and innocent of it.
)


@dataclass(frozen=True)
class Story:
    last_day: date

    @property
    def monday(self) -> datetime:
        """The start of the last week, Monday to Sunday, that the data covers whole."""
        sunday = self.last_day - timedelta(days=self.last_day.isoweekday() % 7)
        return datetime.combine(sunday - timedelta(days=6), time(), UTC)

    @property
    def days(self) -> range:
        last = (self.last_day - self.monday.date()).days
        return range(last - DAYS + 1, last + 1)

    @property
    def incident_at(self) -> datetime:
        return self.monday + SERVER_ARRIVED


def service_version(when: timedelta) -> str:
    return [version for released, version in RELEASES if released <= when][-1]


def provider_and_model(agent: str, when: timedelta) -> tuple[str, str]:
    if agent == "oncall-agent":
        return "anthropic", "claude-sonnet-4-5"
    return "openai", "gpt-4.1" if when < MODEL_CHANGED else "gpt-5.1"
