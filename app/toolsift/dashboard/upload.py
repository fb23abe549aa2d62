"""Loading files from the browser, and what an empty store shows."""

import tempfile
from pathlib import Path

import streamlit as st

from toolsift.dashboard import layout
from toolsift.dashboard.markup import card, fields, html, small
from toolsift.dashboard.view import View
from toolsift_ingest.engine.load import LoadReport, NothingReadable
from toolsift_ingest.errors import ToolsiftError

WAYS_IN = {
    "Files or folders": "toolsift ingest traces/",
    "Claude Code logs": "toolsift ingest ~/.claude/projects",
    "Live OpenTelemetry": "toolsift receive",
    "Just looking": "toolsift demo",
}


def welcome(view: View) -> None:
    layout.answer("This store is empty. Load some traces, and this page fills in by itself.", str(view.store.path))
    commands = {way: html("<code>{}</code>", command) for way, command in WAYS_IN.items()}
    hint = small(html("Add <code>--db {}</code> to load from another folder.", str(view.store.path)))
    layout.put(card(html("<h3>From a terminal</h3>"), fields(commands), hint))
    uploader(view)


def uploader(view: View) -> None:
    # A new key empties the box, so that the files' unmasked bytes do not stay in memory.
    key = f"upload-{st.session_state.get('uploads', 0)}"
    label = "Upload traces, conversation logs or tool catalogs. Formats are recognised by content."
    if files := st.file_uploader(label, accept_multiple_files=True, key=key):
        with tempfile.TemporaryDirectory(prefix="toolsift-upload-") as folder, st.spinner("Loading"):
            paths = [
                Path(folder, str(place), Path(file.name).name.lstrip(".") or "upload")
                for place, file in enumerate(files)
            ]
            for path, file in zip(paths, files, strict=True):
                path.parent.mkdir()
                path.write_bytes(file.getbuffer())
            layout.note_later(*_load(view, paths))
        st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
        st.rerun()


def _load(view: View, paths: list[Path]) -> list[tuple[str, str]]:
    try:
        notes = [_summary(view.store.ingest(paths))]
    except NothingReadable as error:
        notes = [*([_summary(error.report)] if error.report.formats else []), (str(error), "error")]
    except ToolsiftError as error:
        notes = [(str(error), "error")]
    for path in paths:
        notes = [(text.replace(str(path), path.name), tone) for text, tone in notes]
    return notes


def _summary(report: LoadReport) -> tuple[str, str]:
    lines = [report.sentence(), *(f"{path}, line {line}: {cause}" for path, line, cause in report.rejects[:3])]
    return "\n".join(lines), "warning" if report.rejected else "success"
