from msgspec import Struct


class PlanSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[plan]` in toolsift.toml."""
