"""Scores the classifier on labelled sets, and prints the cells of docs/accuracy.md.

    python -m benchmarks.accuracy FOLDER...

A folder holds conversations.jsonl, compressed or not, and labels.jsonl. A label has `conversation`, `call_index`,
`tool`, `failed`, `cause`, and true, false or null (unscored) for each pattern.
"""

import json
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import toolsift
from toolsift_queries.patterns.settings import PATTERNS


def verdicts(folder: Path) -> Iterator[tuple[str, bool, bool]]:
    """Each measure, its truth and whether it was flagged. A mistake counts once for a conversation and tool."""
    with tempfile.TemporaryDirectory() as scratch:
        store = toolsift.open(Path(scratch) / "accuracy.duckdb")
        store.ingest(list(folder.glob("conversations.jsonl*")))
        calls = store.sql("select conversation_id, call_index, outcome = 'error', failure_cause from tool_calls").rows()
        findings = store.findings().select("pattern", "conversation_id", "call_index", "confidence").rows()
    outcomes = {row[:2]: row[2:] for row in calls}
    confidences = {row[:3]: row[3] for row in findings}
    units = defaultdict(list)
    for label in map(json.loads, (folder / "labels.jsonl").read_bytes().splitlines()):
        call = label["conversation"], label["call_index"]
        if label.get("failed") is not None:
            yield "failed", label["failed"], outcomes[call][0]
        if label.get("cause"):
            yield "cause", True, outcomes[call][1] == label["cause"]
        for pattern in PATTERNS:
            unit = pattern, label["conversation"], "" if pattern == "thrash" else label["tool"]
            units[unit].append((label[pattern], confidences.get((pattern, *call))))
    for (pattern, *_), pairs in units.items():
        truths, flags = zip(*pairs, strict=True)
        if True in truths or None not in truths:
            yield pattern, True in truths, any(flags)
            yield "confirmed", True in truths, "confirmed" in flags


def main() -> None:
    counts = Counter(verdict for folder in sys.argv[1:] for verdict in verdicts(Path(folder)))
    for measure in ("failed", "cause", "confirmed", *PATTERNS):
        right = counts[measure, True, True]
        flagged, true = right + counts[measure, False, True], right + counts[measure, True, False]
        print(f"{measure}: {right} of {flagged} flags right, {right} of {true} found")


if __name__ == "__main__":
    main()
