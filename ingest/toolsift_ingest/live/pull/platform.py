"""What a pull needs of a platform."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, ClassVar
from urllib.parse import urlsplit

Row = dict[str, Any]

RETRIES = 8  # Of one request. Each waits as long as the server asks, or twice as long as the one before.
TIMEOUT_SECONDS = 120


class Platform:
    """Creating one sends nothing. Its rows are in a format that `ingest` reads."""

    name: ClassVar[str]
    title: ClassVar[str]
    keys: ClassVar[str]  # The environment variables that hold its keys.
    url: str
    project: str | None  # Known after `connect`.

    def __init__(self, project: str | None) -> None:
        self.project = project

    @property
    def address(self) -> str:
        """As the store names it. A URL may hold a password, so only its host is kept."""
        return f"{self.name}://{urlsplit(self.url).netloc.rpartition('@')[2]}/{self.project or ''}"

    def connect(self) -> None:
        """Check the keys and find the project."""
        raise NotImplementedError

    def rows(self, start: datetime, end: datetime) -> Iterator[Row]:
        """The spans that began, and the scores that were given, from `start` until before `end`."""
        raise NotImplementedError

    def advise(self, status: int) -> str:
        if status in (401, 403):
            return f"Check {self.keys}."
        if status == 404:
            return "Check the address and the project's name."
        return "Try again later."
