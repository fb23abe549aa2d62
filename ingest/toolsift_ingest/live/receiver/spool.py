"""Masked batches that wait beside the store: written by the endpoint, deleted once they are committed."""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_digest, xxh3_64_hexdigest

from toolsift_ingest.store.batches import Batch

ENDING = ".batch"
ABANDONED_SECONDS = 600


class Spooled(Struct):
    batch: Batch
    rejects: list[str]  # The causes, each once.


class SpoolFile(NamedTuple):
    """Its name holds what a listing needs: STORE-TIME-RANDOM-STEPS-SIZE.batch."""

    path: Path
    steps: int
    size: int

    def read(self) -> Spooled:
        """Raises ValueError if it is damaged."""
        data = self.path.read_bytes()
        if xxh3_64_digest(data[8:]) != data[:8]:
            raise ValueError("its checksum is wrong")
        return msgspec.msgpack.decode(data[8:], type=Spooled)


class Spool:
    """The files of one store. A store that takes its name has another key, and cannot read them."""

    def __init__(self, folder: Path, key: bytes) -> None:
        self.folder = folder
        self._mark = xxh3_64_hexdigest(key)

    def write(self, spooled: Spooled, steps: int) -> int:
        """Returns the size, once the file and its name would outlast a power cut."""
        data = msgspec.msgpack.encode(spooled)
        path = self.folder / f"{self._mark}-{time.time_ns()}-{secrets.token_hex(4)}-{steps}-{len(data)}{ENDING}"
        draft = path.with_suffix(".part")
        self.create()
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.writelines([xxh3_64_digest(data), data])
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        _sync_folder(self.folder)
        return len(data)

    def create(self) -> None:
        if not self.folder.is_dir():
            self.folder.mkdir(mode=0o700, exist_ok=True)
            _sync_folder(self.folder.parent)

    def waiting(self) -> list[SpoolFile]:
        """Oldest first."""
        found = []
        for path in sorted(self.folder.glob(f"{self._mark}-*{ENDING}")):
            with suppress(ValueError):
                *_, steps, size = path.stem.split("-")
                found.append(SpoolFile(path, int(steps), int(size)))
        return found

    def has_foreign_files(self) -> bool:
        return any(not path.name.startswith(self._mark) for path in self.folder.glob(f"*{ENDING}"))

    def remove_abandoned(self) -> None:
        """A half-written file was never acknowledged. A fresh one may be another receiver's."""
        for path in self.folder.glob("*.part"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                    path.unlink()


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
