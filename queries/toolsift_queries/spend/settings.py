from typing import Annotated

from msgspec import Meta, Struct

Dollars = Annotated[float, Meta(ge=0, le=1_000_000)]


class Price(Struct, frozen=True, forbid_unknown_fields=True):
    """Dollars a million tokens. A cache price that is left out keeps its listed ratio to `input`, or else equals it."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_1h: Dollars | None = None


class SpendSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[spend]` in toolsift.toml."""

    prices: dict[str, Price] = {}  # By model name, or by a pattern with `*`, and `:tier` for a service tier.
    result_cap: Annotated[int, Meta(gt=0)] = 2_000  # A result of more tokens is oversized.
    context_budget: Annotated[int, Meta(gt=0)] | None = None  # None: each model's context window.
