from typing import Annotated

from msgspec import Meta, Struct

Fraction = Annotated[float, Meta(gt=0, le=1)]


class UnusedSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[unused]` in toolsift.toml."""

    min_days: Annotated[int, Meta(ge=0, le=36_500)] = 30  # Days on which a tool was offered, before "delete".
    min_conversations: Annotated[int, Meta(ge=1)] = 100  # With no call in 100, the true rate is below 3%.
    quiet_days: Annotated[int, Meta(ge=0, le=36_500)] = 90  # A call this recent keeps a tool, whatever the window.
    sample_rate: Fraction = 1.0  # The part of the real traffic that the traces hold.
    allowed_gaps: Annotated[int, Meta(ge=0)] = 0  # Rejected records and unaccounted requests to overlook.
    pinned: tuple[str, ...] = ()  # Names, or patterns with `*`, of tools that are never proposed for deletion.
    rare_share: Fraction = 0.02  # A tool used in a smaller part of the conversations is rare.
    head_share: Fraction = 0.8  # The head is the fewest tools that make this part of the calls.
