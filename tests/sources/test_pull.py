"""`pull` through each platform's own client, against a loopback server."""

import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from platforms import KEY, PROJECT, Platforms
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.live.pull import pulling
from traces import chat, cli, load, tool

pytestmark = pytest.mark.slow
each_platform = pytest.mark.parametrize("platform", pulling.PLATFORMS)


@pytest.fixture
def server(monkeypatch):
    server = Platforms()
    for name in ("LANGFUSE_BASE_URL", "LANGSMITH_ENDPOINT", "PHOENIX_ENDPOINT", "PHOENIX_COLLECTOR_ENDPOINT"):
        monkeypatch.setenv(name, server.url)
    for name in ("LANGFUSE_SECRET_KEY", "LANGSMITH_API_KEY", "PHOENIX_API_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", "pk-test")
    from langsmith.utils import get_env_var

    get_env_var.cache_clear()
    yield server
    server.shutdown()
    server.server_close()


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


def numbers(store):
    return sorted(store.sql("select (arguments ->> 'n')::int as n from tool_calls where result = 'found'")["n"])


@each_platform
def test_it_pages_waits_remembers_and_catches_what_is_late(store, server, platform, monkeypatch):
    monkeypatch.setattr("toolsift_ingest.live.pull.phoenix._SPANS_AT_ONCE", 3)
    server.calls = [(n, ago(days=2, minutes=n)) for n in range(1, 6)] + [(6, ago(hours=2)), (9, ago(days=6))]
    server.grades, server.throttles = [(1, ago(days=2), 1)], 1
    started = time.monotonic()
    first = store.pull(platform, project=PROJECT, since="4d")
    assert (time.monotonic() - started >= 1, first.rejected, numbers(store)) == (True, 0, [1, 2, 3, 4, 5, 6])

    server.calls += [(7, ago(hours=3)), (8, ago(seconds=0))]
    server.grades.append((6, ago(minutes=1), 0))
    second = store.pull(platform, project=PROJECT)
    assert (second.loaded, second.repeated) == (3, 1)
    assert abs(first.until - timedelta(days=1) - second.since) < timedelta(seconds=1)
    outcomes = "select project, is_success from conversations where is_success is not null order by started_at"
    assert store.sql(outcomes).rows() == [(PROJECT, True), (PROJECT, False)]

    store.pull(platform, project=PROJECT, since="7d")
    assert (numbers(store), store.rejects().rows()) == (list(range(1, 10)), [])
    assert not [path for path in store.path.parent.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@each_platform
def test_an_interrupted_pull_is_on_record_and_goes_on_where_it_stopped(store, server, platform, monkeypatch):
    monkeypatch.setattr(pulling, "LOAD_BYTES", 1)
    server.calls, server.fails_from = [(1, ago(days=4, hours=12)), (2, ago(days=1, hours=12))], ago(days=2, hours=12)
    with pytest.raises(ToolsiftError, match=r"the pull failed \(HTTP 400\)") as error:
        store.pull(platform, project=PROJECT, since="5d")
    assert KEY not in str(error.value)
    assert (numbers(store), ["has not finished" in cause for cause in store.rejects()["cause"]]) == ([1], [True])
    server.fails_from = None
    store.pull(platform, project=PROJECT, since="1h")  # Starting here would leave a hole.
    assert (numbers(store), store.rejects().rows()) == ([1, 2], [])


def test_no_tool_is_deleted_while_a_pull_is_unfinished(store, server, monkeypatch):
    tools = [tool("look"), tool("rare")]
    days = [ago(days=day).isoformat() for day in range(2, 62)]
    load(
        store,
        *(
            chat(f"c{n}-{day}", "Go", ("look", {"n": n}, "seen"), tools=tools, time=day)
            for day in days
            for n in range(6)
        ),
    )

    def verdict():
        return store.unused().filter(tool="rare")["verdict"].item()

    store.pull("langfuse", since="1d")
    assert verdict() == "delete"
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", "expired")
    failed = cli("pull", "langfuse", "--db", store.path)
    assert (failed.returncode, "HTTP 401). Check LANGFUSE_PUBLIC_KEY" in failed.stderr) == (2, True)
    assert verdict() != "delete"
    assert "Abandoned langfuse://" in cli("pull", "langfuse", "--abandon", "--db", store.path).stderr
    assert verdict() == "delete"


@each_platform
def test_a_wrong_project_is_named_and_leaves_nothing(store, server, platform):
    with pytest.raises(ToolsiftError, match="project"):
        store.pull(platform, project="other")
    assert (store.sources().height, store.rejects().height) == (0, 0)


def test_a_missing_client_names_its_extra(store, monkeypatch):
    monkeypatch.setitem(sys.modules, "toolsift_ingest.live.pull.langsmith", None)
    with pytest.raises(ToolsiftError, match=r"pip install 'toolsift\[langsmith\]'"):
        store.pull("langsmith")
