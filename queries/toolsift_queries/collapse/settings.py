from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from toolsift_ingest.errors import ToolsiftError

REPLAYED_CALLS = 5000  # Beside a plan, unless all are asked for. More would keep a large store's plan waiting.
Style = Literal["action", "type"]
Share = Annotated[float, Meta(ge=0, le=1)]


class PlanSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[plan]` in toolsift.toml."""

    separately_approved: tuple[str, ...] = ()  # Names or globs of tools with an approval path of their own.
    max_actions: Annotated[int, Meta(ge=2)] = 10
    max_parameters: Annotated[int, Meta(ge=1)] = 24
    min_saved_tokens: Annotated[int, Meta(ge=1)] = 50
    chain_share: Annotated[float, Meta(gt=0.5, le=1)] = 0.8
    min_walks: Annotated[int, Meta(ge=1)] = 5
    min_conversations: Annotated[int, Meta(ge=1)] = 50
    max_deferred_share: Share = 0.05
    discovery_round_trips: Annotated[int, Meta(ge=1)] = 2
    served_share: Share = 0.99


def known_style(style: Style) -> Style:
    if style not in get_args(Style):
        raise ToolsiftError(f"There is no style {style!r}. Use action (an enum) or type (an enum with help).")
    return style
