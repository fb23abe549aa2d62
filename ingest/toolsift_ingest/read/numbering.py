"""Marks the records of a file that numbers its conversations from 1, as other files may do too."""

from toolsift_ingest.ids import number_in
from toolsift_ingest.records import Observation
from toolsift_ingest.stored import digest


class Numbering:
    def __init__(self, *, is_file_start: bool) -> None:
        self.export: int | None = None  # Names the file by its first numbered record, so it survives a renaming.
        self._may_be_numbered = is_file_start

    def mark(self, seen: Observation) -> None:
        if not self._may_be_numbered or not seen.conversation_id or seen.kind in ("transcript", "score"):
            return
        number = number_in(seen.conversation_id)
        if self.export is None:
            if number is None or number > 1:
                self._may_be_numbered = False
                return
            self.export = digest(seen.key or f"{seen.trace_id} {seen.span_id}")
        if number is not None:
            seen.export = self.export
