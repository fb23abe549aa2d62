"""A private folder for what a process spills or passes to its workers. It holds masked text only."""

import atexit
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

PREFIX = "toolsift-run-"


@cache
def temporary_folder() -> Path:
    """This process's own, removed when it exits."""
    remove_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=PREFIX))
    lock = FileLock(folder / "lock", thread_local=False)
    lock.acquire()
    (folder / "locked").touch()  # Only now may others take a free lock for a sign that this process is gone.
    atexit.register(lock.release)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def remove_abandoned() -> None:
    """Remove the folders of processes that were killed."""
    for mark in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/locked"):
        with suppress(OSError), FileLock(mark.with_name("lock"), timeout=0):
            shutil.rmtree(mark.parent)
