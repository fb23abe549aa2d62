from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from toolsift_queries.patterns.settings import PATTERNS

BASELINE_NAME = "toolsift-baseline.json"
Budget: TypeAlias = Annotated[int, Meta(ge=0)]
Fraction: TypeAlias = Annotated[float, Meta(ge=0, le=1)]


class CheckSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[check]` in toolsift.toml. Paths start from that file's folder."""

    catalogs: tuple[str, ...] = ()
    baseline: str | None = None  # None: BASELINE_NAME, if there is one.
    max_tools: Budget | None = None
    max_definition_tokens: Budget | None = None
    model: str | None = None  # Whose way of counting tokens to use.
    lint: Literal["error", "warning", "note"] = "error"  # The mildest flaw that fails.
    ignore_lint: tuple[str, ...] = ()
    max_rates: dict[str, Fraction] = {}
    min_calls: Annotated[int, Meta(ge=1)] = 50
    tolerance: Annotated[float, Meta(ge=0)] = 0.1  # How far above the baseline a figure may go, as a share of it.

    def __post_init__(self) -> None:
        if unknown := sorted(self.max_rates.keys() - set(PATTERNS)):
            raise ValueError(f"max_rates names {unknown[0]!r}, and the patterns are {', '.join(PATTERNS)}")
