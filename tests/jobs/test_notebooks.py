from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from jobs_traces import NO_OP
from traces import chat, load

pytestmark = pytest.mark.slow
FOLDER = Path(__file__).parents[2] / "notebooks"
SHOWN_ON_THE_DEMO = {
    "weekly_review": "the search index is rebuilding",
    "deletion_candidates": "deploy/rollback_deploy",
    "incident_postmortem": "Likely cause: Server wiki added",
}


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


@pytest.mark.parametrize("name", SHOWN_ON_THE_DEMO)
def test_each_notebook_runs_on_the_demo(name, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "notebook-cache"))
    notebook = read(name)
    assert outputs(notebook) == []
    shown = outputs(NotebookClient(notebook, timeout=300).execute())
    assert SHOWN_ON_THE_DEMO[name] in str(shown)
    assert any("application/vnd.plotly.v1+json" in output.get("data", {}) for output in shown)


def test_they_run_on_a_small_store_with_no_times_or_menus(store, monkeypatch):
    load(store, chat("only", "Move it.", NO_OP))
    monkeypatch.setenv("TOOLSIFT_DB", str(store.path))
    cells = [cell | {"id": f"{name}-{cell.id}"} for name in SHOWN_ON_THE_DEMO for cell in read(name).cells]
    together = nbformat.v4.new_notebook(cells=nbformat.from_dict(cells))
    shown = outputs(NotebookClient(together, timeout=300).execute())
    assert "1 problem, from 1 mistake" in str(shown)
    figures = filter(None, (output.get("data", {}).get("application/vnd.plotly.v1+json") for output in shown))
    assert all(figure["data"] for figure in figures)
    assert not store.decisions_path.exists()
