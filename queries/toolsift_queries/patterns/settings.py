from msgspec import Struct

PATTERNS = ("wrong_tool", "bad_argument", "thrash", "silent_no_op")


class PatternSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[patterns]` in toolsift.toml."""
