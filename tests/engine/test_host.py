"""The library leaves the program that uses it, and its machine, as it found them."""

import gc
import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import toolsift
from toolsift_ingest.store.temporary import remove_abandoned
from traces import chat, load


def test_a_load_changes_no_setting_of_the_process(monkeypatch):
    changes = []

    def watch(module, name):
        real = getattr(module, name)

        def noted(*arguments):
            if sys._getframe(1).f_globals["__name__"].startswith("toolsift"):
                changes.append(name)
            return real(*arguments)

        monkeypatch.setattr(module, name, noted)

    for module, name in (
        (os, "umask"),
        (os, "nice"),
        (gc, "disable"),
        (gc, "set_threshold"),
        (sys, "setswitchinterval"),
    ):
        watch(module, name)
    load(toolsift.open(), chat("c", ("get_order", {"id": 1}, {"status": "sent"})))
    assert not changes


def test_no_file_that_others_can_read_holds_a_commit(store):
    with store.file.exclusive() as connection:
        connection.execute("insert into rejects values ('private words', 0, '')")
        open_to_others = [path for path in Path().iterdir() if stat.S_IMODE(path.stat().st_mode) & 0o077]
        assert not any(b"private words" in path.read_bytes() for path in open_to_others)


def test_the_folder_of_a_killed_process_is_removed_and_a_live_ones_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    script = "from toolsift_ingest.store.temporary import *; print(temporary_folder(), flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        folder = Path(process.stdout.readline().decode().strip())
        remove_abandoned()
        assert folder.exists()
        process.kill()
    remove_abandoned()
    assert not folder.exists()
