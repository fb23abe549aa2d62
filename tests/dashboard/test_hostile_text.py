"""Whatever a trace holds stays text, on every page and in every download."""

import csv
import io
import json
import socket
from urllib.parse import urlencode

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

import toolsift
from toolsift.dashboard.frame import PAGES
from traces import call_span, otlp, request_span, write_lines

pytestmark = pytest.mark.browser

MARKUP = ".ts img:not(.ts-brand img), .ts marquee, [data-testid=stMain] :is(img, marquee, iframe, [onerror])"
FOREIGN_LINKS = "[data-testid=stMain] a[*|href*='pixel']:not([href^='/']):not([href^='?'])"


@pytest.fixture(scope="module")
def beacon():
    """A port of our own, which the hostile text tries to make the browser fetch."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/pixel"
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.fixture(scope="module")
def hostile(beacon):
    return f'=1+1 <marquee>m</marquee><img src="{beacon}"> ![i]({beacon}) <a href="{beacon}">a</a> \x1b[31m'


@pytest.fixture(scope="module")
def visitor(hostile, serve, visit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    get, search, write, idle = (f"{hostile} {verb}" for verb in ("get", "search", "update", "idle"))
    schema = {
        "type": "object",
        "properties": {hostile: {"type": "string", "description": hostile}},
        "required": [hostile],
    }
    menu = [{"name": name, "description": hostile, "parameters": schema} for name in (get, search, write, idle)]
    script = [
        (get, {}, f"Error: missing required parameter: {hostile}"),
        (get, {hostile: hostile}, {"error": f"{hostile}: not found. Use {search} instead."}),
        (search, {hostile: hostile}, {hostile: [hostile]}),
        (write, {hostile: hostile}, {"updated": 0, "note": hostile}),
        (f"{hostile} invented", {hostile: 1}, f"Error: unknown tool {hostile}"),
    ]
    lines = []
    for day in range(1, 41):
        labels = {"gen_ai.conversation.id": f"{hostile} {day}", "gen_ai.agent.name": hostile}
        history = [{"role": "user", "parts": [{"type": "text", "content": hostile}]}]
        spans = [request_span(1, history=history, tools=menu, model=hostile, extra=labels, trace=day, at=day * 86_400)]
        for place, call in enumerate(script, 2):
            spans.append(call_span(place, *call, extra=labels, trace=day, at=day * 86_400 + place))
        lines.append(otlp(*spans))
    store = toolsift.open(folder / "store.duckdb")
    store.ingest(write_lines(*lines, json.dumps(hostile)[:-9], name=folder / "=<marquee>.jsonl"))
    visitor = visit(serve(store.path))
    visitor.store, visitor.tool = store, get
    return visitor


def assert_inert(visitor):
    assert visitor.page.locator(MARKUP).count() == 0
    assert visitor.page.locator(FOREIGN_LINKS).count() == 0
    assert "\x1b" not in visitor.main.inner_text()
    assert visitor.outside == []
    for place in range(visitor.main.get_by_role("button", name="CSV").count()):
        text = visitor.download("CSV", place)
        assert "\x1b" not in text
        assert not [cell for row in csv.reader(io.StringIO(text)) for cell in row if cell.startswith("=")]


@pytest.mark.parametrize("page", [page.name for page in PAGES if page.group])
def test_every_page_and_tab(visitor, page):
    visitor.open(f"/{page}")
    assert_inert(visitor)
    for tab in visitor.tabs():
        visitor.open(f"/{page}{tab}")
        assert_inert(visitor)


def test_the_pages_that_trace_text_names(visitor, hostile):
    problem = visitor.store.problems()["problem_id"][0]
    addresses = [
        ("", {"agent": hostile, "model": hostile}),
        ("conversation", {"id": f"{hostile} 1"}),
        ("postmortem", {"id": f"{hostile} 1"}),
        ("decide", {"tab": "record", "tool": visitor.tool, "choice": "delete"}),
        ("findings", {"problem": problem}),
        ("calls", {"text": hostile[:60]}),
        ("sql", {"query": 'select tool, tool as "=<marquee>", result from tool_calls'}),
        *(("tool", {"tool": visitor.tool, "tab": tab}) for tab in ("activity", "arguments", "definition", "problems")),
    ]
    for page, parameters in addresses:
        visitor.open(f"/{page}?{urlencode(parameters)}")
        expect(visitor.main).to_contain_text("<marquee>m</marquee>")
        assert_inert(visitor)


@pytest.mark.parametrize("page", ["review", "postmortem"])
def test_the_reports(visitor, visit, page):
    visitor.open(f"/{page}")
    ticket = MarkdownIt("commonmark").enable("table").render(visitor.download("Markdown for a ticket"))
    for report in (ticket, visitor.download("HTML with charts")):
        assert "\x1b" not in report
        reader = visit(visitor.url)
        reader.page.set_content(report)
        expect(reader.page.locator("body")).to_contain_text("<marquee>m</marquee>")
        assert (
            reader.page.locator(
                f"img, marquee, a[*|href]:not([href^='http://127.0.0.1:8501/'], [href^='{visitor.url}/'])"
            ).count()
            == 0
        )
        assert reader.outside == []
        reader.page.close()


def test_an_error_quotes_a_hostile_address_as_text(visitor, hostile):
    visitor.open(f"/calls?{urlencode({'since': hostile, 'calls_page': '-1'})}")
    expect(visitor.page.locator(".ts-note")).to_contain_text("<marquee>m</marquee>")
    assert_inert(visitor)
