"""One conversation as it is being made up, and the invented company that it is about."""

import json
from dataclasses import dataclass, field
from datetime import timedelta
from random import Random
from typing import Any

from toolsift_ingest.records import Item

PEOPLE = ("amara", "bjorn", "chen", "dalia", "emeka", "farah", "goran", "hana", "ivo", "june")
PROJECTS = {"PAY": "Payments", "WEB": "Storefront", "INFRA": "Infrastructure", "DATA": "Data Platform"}
SERVICES = {
    "checkout-api": "PAY",
    "ledger-worker": "PAY",
    "storefront-web": "WEB",
    "image-resizer": "WEB",
    "auth-gateway": "INFRA",
    "mail-relay": "INFRA",
    "search-indexer": "DATA",
    "report-builder": "DATA",
}
FAULTS = (
    "connection pool exhausted",
    "upstream timeout",
    "certificate expired",
    "out of memory",
    "duplicate webhook events",
    "slow database queries",
    "stale cache entries",
    "queue backlog",
    "rate limit exceeded",
    "disk nearly full",
)
CHANGES = (
    "Retry failed uploads with backoff",
    "Lower the connection pool size",
    "Cache currency lookups",
    "Upgrade the HTTP client",
    "Drop the legacy session cookie",
    "Batch writes to the event log",
    "Add an index on order status",
    "Move thumbnails to the new bucket",
    "Tighten request validation",
)


@dataclass
class Script:
    random: Random
    when: timedelta  # From the Monday of the last complete week.
    items: list[Item] = field(default_factory=list)
    is_success: bool = True  # Whether the user got what they asked for.

    def user(self, *wordings: str) -> None:
        self.items.append(Item("user", self.random.choice(wordings)))

    def answer(self, *wordings: str) -> None:
        self.items.append(Item("assistant", self.random.choice(wordings)))

    def fail(self, *wordings: str) -> None:
        self.answer(*wordings)
        self.is_success = False

    def call(self, tool: str, arguments: dict[str, Any], result: Any, *, is_error: bool = False) -> None:
        call_id = self.new_id("call_", 12)
        self.items.append(Item("call", arguments, call_id, tool))
        self.items.append(
            Item("result", result if isinstance(result, str) else json.dumps(result), call_id, tool, is_error)
        )

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def new_id(self, prefix: str = "", digits: int = 8) -> str:
        return f"{prefix}{self.random.getrandbits(4 * digits):0{digits}x}"

    def person(self) -> str:
        return self.random.choice(PEOPLE)

    def service(self) -> str:
        return self.random.choice(list(SERVICES))

    def project(self) -> str:
        return self.random.choice(list(PROJECTS))

    def fault(self) -> str:
        return self.random.choice(FAULTS)

    def change(self) -> str:
        return self.random.choice(CHANGES)

    def issue_key(self, project: str) -> str:
        return f"{project}-{self.random.randint(1000, 4999)}"
