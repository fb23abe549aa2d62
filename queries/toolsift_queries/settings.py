"""The settings that stored results depend on."""

from pathlib import Path

from msgspec import Struct

from toolsift_queries.patterns.settings import PatternSettings
from toolsift_queries.spend.settings import SpendSettings


class AnalysisSettings(Struct, frozen=True):
    patterns: PatternSettings
    spend: SpendSettings
    folder: Path  # Where toolsift.toml is: paths in it start here.
