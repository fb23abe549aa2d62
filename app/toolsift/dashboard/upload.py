"""Loading files from the browser, and what an empty store shows."""

from collections import Counter
from collections.abc import Sequence

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from toolsift.dashboard import access, layout
from toolsift.dashboard.markup import card, fields, html, small
from toolsift.dashboard.view import View
from toolsift_ingest.engine.load import LoadReport, NothingReadable
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.read.pieces import InMemory

PREFIX = "upload:"  # Of an uploaded file's name among the store's sources.
LINES_SHOWN = 3
WAYS_IN = {
    "Files or folders": "toolsift ingest traces/",
    "Claude Code logs": "toolsift ingest ~/.claude/projects",
    "Langfuse, LangSmith or Phoenix": "toolsift pull langfuse",
    "Live OpenTelemetry": "toolsift receive",
    "Just looking": "toolsift demo",
}


def welcome(view: View) -> None:
    layout.answer("This store is empty. Load some traces, and this page fills in by itself.", str(view.store.path))
    commands = {way: html("<code>{}</code>", command) for way, command in WAYS_IN.items()}
    hint = small(html('Add <code>--db "{}"</code> to load from another folder.', str(view.store.path)))
    layout.put(card(html("<h3>From a terminal</h3>"), fields(commands), hint))
    uploader(view)


def uploader(view: View) -> None:
    if access.is_read_only():
        layout.put(small(access.READ_ONLY))
        return
    # A new key empties the box, so that the files' unmasked bytes do not stay in memory.
    key = f"upload-{st.session_state.get('uploads', 0)}"
    label = "Upload traces, tables, archives or tool catalogs. A catalog replaces an earlier upload of the same name."
    if files := st.file_uploader(label, accept_multiple_files=True, key=key):
        with st.spinner("Loading"):
            layout.note_later(*_load(view, _named(files)))
        st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
        st.rerun()


def _named(files: Sequence[UploadedFile]) -> list[InMemory]:
    """A name stays the same from one upload to the next. Files of one upload that share a name are numbered."""
    uploads, counts = [], Counter[str]()
    for file in files:
        counts[file.name] += 1
        number = f" ({counts[file.name]})" if counts[file.name] > 1 else ""
        uploads.append(InMemory(f"{PREFIX}{file.name}{number}", file.getvalue()))
    return uploads


def _load(view: View, uploads: list[InMemory]) -> list[tuple[str, str]]:
    try:
        notes = [_summary(view.store.ingest(uploads))]
    except NothingReadable as error:
        notes = [*([_summary(error.report)] if error.report.formats else []), (str(error), "error")]
    except ToolsiftError as error:
        notes = [(str(error), "error")]
    return [(text.replace(PREFIX, ""), tone) for text, tone in notes]


def _summary(report: LoadReport) -> tuple[str, str]:
    rejects = [f"{path}{f', line {line}' if line else ''}: {cause}" for path, line, cause in report.rejects]
    skipped = [f"Skipped {path}: {cause}" for path, cause in report.skipped.items() if "/" in path]
    lines = [report.sentence(), *rejects[:LINES_SHOWN], *skipped[:LINES_SHOWN]]
    return "\n".join(lines), "warning" if rejects or skipped else "success"
