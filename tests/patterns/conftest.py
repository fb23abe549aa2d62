import pytest

import toolsift
from traces import chat, write_lines


def conversation(name, case):
    """A case is its expected findings, then its steps. A list among them is the menu, and a dict is the reply."""
    steps = [step for step in case[1:] if isinstance(step, str | tuple)]
    document = chat(name, *steps, tools=next((step for step in case[1:] if isinstance(step, list)), None))
    document["messages"] += [{"role": "assistant", "content": step["reply"]} for step in case if isinstance(step, dict)]
    return document


@pytest.fixture(scope="module")
def found(request, tmp_path_factory):
    """The findings of each of the module's CASES, all loaded into one store, as `rule@call` words."""
    folder = tmp_path_factory.mktemp("cases")
    cases = request.module.CASES
    store = toolsift.open(folder / "toolsift.duckdb")
    store.ingest([write_lines(*(conversation(*each) for each in cases.items()), name=folder / "cases.jsonl")])
    findings = store.findings().sort("call_index", "rule")
    assert findings["evidence"].null_count() == findings["fix"].null_count() == 0
    words = {name: [] for name in cases}
    for row in findings.to_dicts():
        detail = row["intended_tool"] or row["parameter"]
        words[row["conversation_id"]].append(f"{row['rule']}@{row['call_index']}" + (f":{detail}" if detail else ""))
    return {name: " ".join(each) for name, each in words.items()}
