"""Builds the demo: synthetic traces, loaded through the same readers as anyone's."""

import os
import shutil
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from filelock import FileLock

import toolsift
from toolsift.decisions import Decision, append_decisions
from toolsift.settings import FILE_NAME
from toolsift_ingest.errors import ToolsiftError
from toolsift_samples.demo import write_demo
from toolsift_samples.demo.story import REMOVED_TOOL, TOOL_REMOVED, Story

STORE_NAME = "demo.duckdb"
STAMP_NAME = ".built"  # Written last: a folder without it was interrupted, and a newer file is someone's work.


def yesterday() -> date:
    return datetime.now(UTC).date() - timedelta(days=1)


def build_demo(folder: Path, last_day: date | None = None) -> Path:
    """Write 90 days of traces that end on `last_day` (yesterday) into a new folder, load them, and return the store."""
    story = Story(last_day or yesterday())
    files = write_demo(folder, story)
    # With settings of its own, the demo never reads or writes those of the working folder.
    settings = folder / FILE_NAME
    settings.write_text("# The demo's own settings.\n", encoding="utf-8")
    with toolsift.open(folder / STORE_NAME, config=settings) as store:
        store.ingest(files)
        decided_on = (story.monday + TOOL_REMOVED).date() - timedelta(days=1)
        tool_id = f"tracker/{REMOVED_TOOL}"
        [spent] = store.spend(until=decided_on).filter(tool_id=tool_id).to_dicts()
        predicted = round(spent["definition_tokens"] / spent["offers"])
        reason = "Called once in two months, and the team reads this on the board."
        append_decisions(
            folder / store.settings.decisions,
            [Decision(tool_id, "delete", reason, decided_on, predicted_tokens=predicted)],
        )
        return store.path


def cached_demo(on_build: Callable[[], None] = lambda: None) -> Path:
    """Today's demo store, built once in the user's cache folder. Earlier ones that nobody changed are removed."""
    demos = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "toolsift" / "demo"
    last_day = yesterday()
    folder = demos / last_day.isoformat()
    try:
        demos.mkdir(parents=True, exist_ok=True)
        with FileLock(demos / ".lock"):
            if not (folder / STAMP_NAME).exists() or not (folder / STORE_NAME).exists():
                on_build()
                shutil.rmtree(folder, ignore_errors=True)
                for stamp in list(demos.glob(f"*/{STAMP_NAME}")):
                    if _is_untouched(stamp):
                        shutil.rmtree(stamp.parent, ignore_errors=True)
                build_demo(folder, last_day)
                (folder / STAMP_NAME).touch()
    except OSError as error:
        raise ToolsiftError(
            f"{demos}: cannot hold the demo ({error.strerror}). Set XDG_CACHE_HOME to a folder that you can write."
        ) from error
    return folder / STORE_NAME


def _is_untouched(stamp: Path) -> bool:
    built_ns = stamp.stat().st_mtime_ns
    return all(
        path.stat().st_mtime_ns <= built_ns for path in stamp.parent.iterdir() if path.suffix in (".duckdb", ".toml")
    )
