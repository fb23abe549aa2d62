"""Moved to `toolsift.wording`."""

from toolsift.wording import compact, dollars, in_units, percent, signed, titled

__all__ = ["compact", "dollars", "in_units", "percent", "signed", "titled"]
