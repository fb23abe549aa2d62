from agent_logs import calls, usage
from traces import load


def test_counts_subagents_and_not_copied_steps(store):
    def step(name, **fields):
        call = {"tool_call_id": "1", "function_name": name, "arguments": {}}
        return {
            "source": "agent",
            "message": "",
            "tool_calls": [call],
            "observation": {"results": [{"content": name}]},
            **fields,
        }

    metrics = {"prompt_tokens": 100, "cached_tokens": 60, "completion_tokens": 5}
    steps = [step("copied", is_copied_context=True), step("own", metrics=metrics), step("scripted", llm_call_count=0)]
    subagent = {"trajectory_id": "t", "agent": {"name": "searcher"}, "steps": [step("delegated", metrics=metrics)]}
    trajectory = {"schema_version": "ATIF-v1.7", "agent": {"name": "main"}, "steps": steps}
    load(store, trajectory | {"subagent_trajectories": [subagent]})
    assert calls(store, "tool, result, agent") == [
        ("own", "own", "main"),
        ("scripted", "scripted", "main"),
        ("delegated", "delegated", "searcher"),
    ]
    assert usage(store) == (2, 200, 10)
