"""A stage's version follows the code that it uses, and nothing else."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from toolsift_ingest.engine.versions import hash_code
from toolsift_queries import analysis

FILES = {
    "stage.py": 'def go(name):\n    from shop import tax\n    return run("sums/total"), run(f"rules/{name}")\n',
    "tax.py": 'RATE = 0.2\nWORDS = "words.toml"\n',
    "question.py": "ASKED = 1\n",
    "words.toml": 'verbs = ["get"]\n',
    "sums/total.sql": "select '-- kept', 1 from calls",
    "sums/other.sql": "select 2",
    "rules/first.sql": "select 3",
}


def version(folder, changes):
    package = Path(folder).absolute() / "shop"
    for name, text in (FILES | changes).items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(text)
    return hash_code([package / "stage.py"], (package,))


@pytest.mark.parametrize(
    ("name", "text", "matters"),
    [
        ("tax.py", '"""About tax."""\n\nRATE = (0.2)  # A fifth.\nWORDS = \'words.toml\'\n', False),
        ("sums/total.sql", "-- It's one row.\nselect\n    '-- kept',  /* one */\n    1\nfrom calls\n", False),
        ("words.toml", '# Verbs.\nverbs = [\n  "get",\n]\n', False),
        ("question.py", "ASKED = 2\n", False),
        ("sums/other.sql", "select 22", False),
        ("tax.py", 'RATE = 0.3\nWORDS = "words.toml"\n', True),
        ("sums/total.sql", "select '-- lost', 1 from calls", True),
        ("words.toml", 'verbs = ["put"]\n', True),
        ("rules/second.sql", "select 4", True),
    ],
)
def test_what_changes_a_version(name, text, matters):
    assert (version("before", {}) != version("after", {name: text})) == matters


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edits", "first_stage"),
    [
        (
            {"toolsift_ingest/read/messages/results.py": "\nX = 1\n", "toolsift_queries/schema.sql": "-- A note.\n"},
            "patterns",
        ),
        ({"toolsift_ingest/tokens/families.py": "\nX = 1\n", "toolsift_ingest/match/rows.py": "# A note.\n"}, "spend"),
        ({"toolsift_queries/analysis.py": "\nX = 1\n"}, "match"),
        ({"toolsift_queries/spend/by_tool.sql": "limit 1\n", "toolsift_queries/planner/plan.py": "\nX = 1\n"}, None),
    ],
)
def test_an_edit_of_toolsift_redoes_the_stages_that_use_it(edits, first_stage):
    for package in analysis.PACKAGES:
        shutil.copytree(package, package.name, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in edits.items():
        Path(name).write_text(Path(name).read_text(encoding="utf-8") + text, encoding="utf-8")
    script = "import json; from toolsift_queries.analysis import _code_versions; print(json.dumps(_code_versions()))"
    edited = json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    assert (
        next((stage for stage, code in analysis._code_versions().items() if edited[stage] != code), None) == first_stage
    )
