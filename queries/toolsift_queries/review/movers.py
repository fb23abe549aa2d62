"""What moved spend from one period to the next, in parts that add up to the change."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

# The parts of `spend_breakdown`, as a review groups them.
PARTS = {
    "definitions": "Tool definitions in each request",
    "tool preamble": "Tool definitions in each request",
    "arguments": "Arguments and results in each request",
    "results": "Arguments and results in each request",
    "carried": "Arguments and results in each request",
}
OTHER_PART = "Prompts and answers in each request"


class Spent(NamedTuple):
    conversations: int
    requests: int
    parts: Mapping[str, int]  # Tokens, by the parts of `spend_breakdown`.
    usd: float | None  # None unless every request has a price.

    @property
    def tokens(self) -> int:
        return sum(self.parts.values())

    def per_request(self, cause: str) -> float:
        return (
            sum(tokens for part, tokens in self.parts.items() if PARTS.get(part, OTHER_PART) == cause) / self.requests
        )


class Mover(Struct, frozen=True):
    cause: str
    before: float
    now: float
    change_tokens: int
    change_usd: float | None


def movers(before: Spent, now: Spent) -> list[Mover]:
    """Spend is conversations x requests in each x tokens in each x price. Each factor moves in turn; largest first."""
    if not all(spent.conversations and spent.requests and spent.tokens for spent in (before, now)):
        return []
    size = before.tokens / before.requests
    length_before, length_now = before.requests / before.conversations, now.requests / now.conversations
    factors = [
        ("Conversations", before.conversations, now.conversations, length_before * size),
        ("Requests in each conversation", length_before, length_now, now.conversations * size),
        *(
            (cause, before.per_request(cause), now.per_request(cause), now.requests)
            for cause in (*dict.fromkeys(PARTS.values()), OTHER_PART)
        ),
    ]
    price = None if before.usd is None or now.usd is None else before.usd / before.tokens
    rows = []
    for cause, old, new, weight in factors:
        tokens = (new - old) * weight
        rows.append(Mover(cause, old, new, round(tokens), None if price is None else tokens * price))
    if price is not None and now.usd is not None:
        cause = "Dollars a million tokens (models, caching)"
        rows.append(Mover(cause, price * 1e6, now.usd / now.tokens * 1e6, 0, now.usd - price * now.tokens))
    return sorted(rows, key=lambda mover: -abs(mover.change_usd or mover.change_tokens))


class ToolMover(Struct, frozen=True):
    tool_id: str
    calls: int
    tokens: int
    calls_before: int
    tokens_before: int
    change_tokens: int


def tool_movers(
    before: Mapping[str, tuple[int, int | None]], now: Mapping[str, tuple[int, int | None]], growth: float
) -> list[ToolMover]:
    """From each tool's calls and tokens: how far it moved beyond the `growth` in requests. Largest first."""
    rows = []
    for tool_id in sorted(before.keys() | now.keys()):
        (calls_before, tokens_before), (calls, tokens) = before.get(tool_id, (0, 0)), now.get(tool_id, (0, 0))
        if tokens is not None and tokens_before is not None:
            change = round(tokens - tokens_before * growth)
            rows.append(ToolMover(tool_id, calls, tokens, calls_before, tokens_before, change))
    return sorted(rows, key=lambda mover: -abs(mover.change_tokens))
