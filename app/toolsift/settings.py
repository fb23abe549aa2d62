"""toolsift.toml."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from toolsift.gates.settings import CheckSettings
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.masking import MaskingSettings
from toolsift_queries.collapse.settings import PlanSettings
from toolsift_queries.patterns.settings import PatternSettings
from toolsift_queries.spend.settings import SpendSettings
from toolsift_queries.usage.settings import UnusedSettings

FILE_NAME = "toolsift.toml"


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    timezone: str = "UTC"
    decisions: str = "toolsift-decisions.toml"
    fields: dict[str, str] = {}
    masking: MaskingSettings = MaskingSettings()
    patterns: PatternSettings = msgspec.field(default_factory=PatternSettings)
    spend: SpendSettings = msgspec.field(default_factory=SpendSettings)
    unused: UnusedSettings = msgspec.field(default_factory=UnusedSettings)
    plan: PlanSettings = msgspec.field(default_factory=PlanSettings)
    check: CheckSettings = msgspec.field(default_factory=CheckSettings)


def find_settings(store: Path, named: str | os.PathLike[str] | None) -> Path:
    """The named file, else the one beside the store, else the working folder's. With none, where it would go."""
    if named := named or os.environ.get("TOOLSIFT_CONFIG"):
        if not Path(named).is_file():
            raise ToolsiftError(f"{named}: no such settings file. Check --config and TOOLSIFT_CONFIG.")
        return Path(named).absolute()
    beside, here = store.parent / FILE_NAME, Path.cwd() / FILE_NAME
    return here if here.is_file() and not beside.is_file() else beside


def read_settings(path: Path) -> Settings:
    if not path.is_file():
        return Settings()
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Settings)
    except (msgspec.MsgspecError, UnicodeDecodeError, OSError) as error:
        raise ToolsiftError(f"{path}: {error}. docs/settings.md lists the settings.") from error
