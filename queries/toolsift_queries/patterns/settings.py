"""`[patterns]` in toolsift.toml."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

Pattern = Literal["wrong_tool", "bad_argument", "thrash", "silent_no_op"]
PATTERNS: tuple[str, ...] = get_args(Pattern)
PROBLEM_PATTERNS = (*PATTERNS, "failure")  # A failure that no finding explains is a problem too.

Several = Annotated[int, Meta(ge=2, le=1_000_000)]


class Mute(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Findings that match every field given are kept out of all counts."""

    problem: str | None = None
    pattern: Literal[Pattern, "failure"] | None = None
    rule: str | None = None
    tool: str | None = None
    parameter: str | None = None
    reason: Annotated[str, Meta(pattern=r"\S")]

    def __post_init__(self) -> None:
        if not (self.problem or self.pattern or self.rule or self.tool or self.parameter):
            raise ValueError("A mute needs a problem, pattern, rule, tool or parameter")


class Thresholds(Struct, frozen=True, forbid_unknown_fields=True):
    repeats: Several = 3
    endless_repeats: Several = 25
    cycles: Several = 2
    listings: Several = 4
    rewordings: Several = 3
    poll_seconds: Annotated[float, Meta(gt=0)] = 45
    look_ahead: Annotated[int, Meta(ge=1, le=50)] = 5
    good_values: Annotated[int, Meta(ge=1, le=1_000_000)] = 2
    recovered_share: Annotated[float, Meta(gt=0, le=1)] = 0.25


class PatternSettings(Thresholds, frozen=True, forbid_unknown_fields=True):
    reads: tuple[str, ...] = ()  # Names or globs, with an action after a colon: `notes:export`.
    writes: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # .sql files, or folders of them.
    mute: tuple[Mute, ...] = ()
