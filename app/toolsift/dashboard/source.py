"""The store that a dashboard shows."""

import os
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import toolsift
from toolsift.api.store import Store
from toolsift_ingest.errors import ToolsiftError


@dataclass(frozen=True)
class Source:
    path: Path
    config: str | os.PathLike[str] | None

    def open(self) -> Store:
        """Opened for each page, so that changed settings take effect."""
        return toolsift.open(self.path, config=self.config)

    def version(self) -> str:
        """A store that cannot be opened has a version too, so that its page comes back once it is mended."""
        try:
            state = repr(self.open().version())
        except ToolsiftError as error:
            state = repr(error)
        return sha256(state.encode()).hexdigest()
