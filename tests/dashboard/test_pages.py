"""Every page, on the demo."""

import csv
import io
import json
from datetime import timedelta

import polars as pl
import pytest
from playwright.sync_api import expect

from toolsift.dashboard.frame import PAGES

pytestmark = pytest.mark.browser

# For each page, a figure from the API that its opening sentence must hold.
FIGURES = {
    "overview": lambda store: f"{store.problems().height} problems, from {store.findings().height:,} mistakes",
    "distribution": lambda store: f"of {store.tools().height} called tools",
    "findings": lambda store: f"wasted {store.findings()['wasted_tokens'].sum():,} tokens",
    "spend": lambda store: f"{store.spend_totals().tool_tokens:,}",
    "unused": lambda store: "9 tools can be deleted",
    "collapse": lambda store: f"merge into {store.collapse().filter(kind='merge').height}",
    "plan": lambda store: f"to {store.plan()['tokens_after'][-1]:,} tokens a request",
    "lint": lambda store: f"{store.lint().height:,} flaws",
    "tool": lambda store: f"{store.tools().height} had a call",
    "calls": lambda store: f"{store.coverage().calls:,} calls",
    "sources": lambda store: "1 source",
}


@pytest.fixture(scope="module")
def url(serve, demo_path):
    return serve(demo_path)


@pytest.fixture(scope="module")
def visitor(url, visit):
    visitor = visit(url)
    visitor.load("/conversation")
    return visitor


@pytest.mark.parametrize("page", [page for page in PAGES if page.name in FIGURES], ids=lambda page: page.name)
def test_a_page_opens_with_its_figure_and_no_tab_clips(visitor, demo, page):
    visitor.click(visitor.page.get_by_test_id("stSidebar").get_by_text(page.title, exact=True))
    expect(visitor.answer).to_contain_text(FIGURES[page.name](demo))
    assert visitor.clipped() == []
    for tab in visitor.tabs():
        visitor.open(f"/{page.name}{tab}")
        assert visitor.clipped() == []


def test_a_number_leads_to_its_calls_and_a_call_to_its_conversation(visitor, demo):
    tool = demo.tools().filter(pl.col("findings") > 9).row(0, named=True)
    visitor.open("/distribution")
    row = visitor.rows.filter(has=visitor.page.get_by_role("link", name=tool["tool_id"], exact=True))
    visitor.click(row.get_by_role("link", name=f"{tool['calls']:,}", exact=True))
    expect(visitor.answer).to_have_text(f"{tool['calls']:,} calls match.")

    visitor.choose("Finding", "Any mistake")
    call = demo.calls(tool=tool["tool_id"], pattern="any", limit=1).row(0, named=True)
    visitor.click(visitor.rows.first.get_by_role("link"))
    assert visitor.parameters() == {"id": call["conversation_id"], "call": str(call["call_index"])}
    finding = demo.findings(conversation=call["conversation_id"]).filter(call_index=call["call_index"])
    expect(visitor.page.locator(".ts-step.focus")).to_contain_text(finding["evidence"][0])
    expect(visitor.page.locator(".ts-step.focus")).to_be_in_viewport()
    expect(visitor.answer).to_contain_text(f"{demo.count_calls(text=call['conversation_id'])} call")

    with visitor.redrawing():
        visitor.page.go_back()
    assert visitor.parameters() == {"tool": tool["tool_id"], "pattern": "any"}


def test_a_bar_leads_to_the_calls_of_its_day(visitor, demo):
    day = demo.call_trend()["day"][0]
    visitor.open("/calls")
    bar = visitor.page.locator(".js-plotly-plot .bars .point").first.bounding_box()
    with visitor.redrawing():
        visitor.page.mouse.click(bar["x"] + bar["width"] / 2, bar["y"] + bar["height"] / 2, delay=100)
    assert visitor.parameters() == {"since": str(day), "until": str(day)}
    expect(visitor.answer).to_have_text(f"{demo.count_calls(since=day, until=day)} calls.")


def test_a_tool_has_its_actions_arguments_and_history(visitor, demo):
    visitor.open("/tool?tool=tracker/notes")
    expect(visitor.answer).to_contain_text(f"{demo.count_calls(tool='tracker/notes')} calls")
    assert visitor.page.locator(".js-plotly-plot").count() == 2
    visitor.click("Actions and arguments")
    action, calls = demo.tools(by_action=True).filter(tool="notes")["action", "calls"].row(0)
    visitor.click(visitor.rows.filter(has_text=action).first.get_by_role("link", name=str(calls), exact=True))
    expect(visitor.answer).to_have_text(f"{calls} calls match.")

    reworded = demo.definitions(every_version=True).filter(version=2)["tool_id"][0]
    visitor.open(f"/tool?tool={reworded}&tab=definition")
    expect(visitor.page.locator(".ts-card h3")).to_have_text(["Version 2 (latest)", "Version 1"])


def test_filters_are_in_the_url_and_follow_to_other_pages(visitor, demo):
    visitor.open("/calls")
    visitor.choose("Window", "Last 30 days")
    visitor.choose("Agent", "oncall-agent")
    visitor.enter("Search", "deploy")
    filters = {"since": "30d", "agent": "oncall-agent"}
    expected = f"{demo.count_calls(text='deploy', **filters)} calls match."
    expect(visitor.answer).to_have_text(expected)
    assert visitor.parameters() == {**filters, "text": "deploy"}

    with visitor.redrawing():
        visitor.page.reload()
    expect(visitor.answer).to_have_text(expected)
    expect(visitor.page.get_by_role("textbox", name="Search")).to_have_value("deploy")

    visitor.click("Call distribution")
    assert visitor.parameters() == filters
    expect(visitor.answer).to_contain_text(f"of {demo.tools(**filters).height} called tools")


def test_every_time_is_in_the_zone_that_the_page_names(visitor, demo):
    tool = demo.tools().row(0, named=True)
    in_tokyo = f"{tool['last_call_at'] + timedelta(hours=9):%Y-%m-%d %H:%M}"
    for page in ("/tool?", f"/calls?tool={tool['tool_id']}&since=1990-01-01&"):
        visitor.open(f"{page}timezone=Asia/Tokyo")
        expect(visitor.rows.first).to_contain_text(in_tokyo)


def test_an_agent_that_the_store_lacks_is_not_read_as_all_agents(visitor):
    visitor.open("/calls?agent=nobody")
    expect(visitor.answer).to_have_text("0 calls.")


def test_a_table_sorts_pages_and_downloads_whole(visitor, demo):
    tools = demo.tools()
    visitor.open("/distribution")
    visitor.click(visitor.page.locator("th").get_by_role("link", name="Tool"))
    visitor.click("Next")
    expect(visitor.rows.locator("td:first-child")).to_have_text(tools["tool_id"].sort()[25:].to_list())
    downloaded = list(csv.DictReader(io.StringIO(visitor.download("CSV"))))
    assert {row["tool_id"]: int(row["calls"]) for row in downloaded} == dict(tools["tool_id", "calls"].rows())


def test_a_candidate_opens_with_its_draft(visitor, demo):
    chain = demo.collapse().filter(kind="chain").row(0, named=True)
    visitor.open("/collapse?tab=chains")
    expect(visitor.page.locator(".js-plotly-plot")).to_contain_text(chain["tools"][-1])
    visitor.click(visitor.rows.first.get_by_role("link", name=chain["name"], exact=True))
    assert json.loads(visitor.download("Draft as JSON")) == json.loads(chain["definition"])


def test_a_skipped_step_that_is_no_longer_in_the_plan_is_passed_over(visitor, demo):
    visitor.open("/plan?skip=delete:gone")
    expect(visitor.answer).to_contain_text(FIGURES["plan"](demo))


def test_sql_runs_and_its_guards_explain_themselves(visitor, demo):
    def run(query):
        visitor.page.get_by_role("textbox", name="Query").fill(query)
        visitor.click(visitor.page.get_by_role("button", name="Run"))

    visitor.open("/sql")
    run("select count(*) as calls from tool_calls")
    expect(visitor.rows).to_have_text([str(demo.coverage().calls)])
    assert visitor.parameters() == {"query": "select count(*) as calls from tool_calls"}
    for query, message in (
        ("drop table calls", "Only one select"),
        ("from meta", "meta cannot be read here"),
        ("from read_text('toolsift.toml')", "read_text() cannot run here"),
        ("from range(20000)", "Only the first 10,000 rows"),
    ):
        run(query)
        expect(visitor.page.locator(".ts-note")).to_contain_text(message)


def test_the_theme_follows_the_system_and_nothing_offers_to_deploy(url, visit, visitor):
    dark = visit(url, color_scheme="dark")
    dark.load("/unused")
    expect(dark.page.get_by_test_id("stApp")).to_have_css("background-color", "rgb(17, 21, 28)")
    expect(dark.rows.first.get_by_role("link").first).to_have_css("color", "rgb(143, 176, 255)")
    expect(visitor.page.get_by_test_id("stApp")).to_have_css("background-color", "rgb(255, 255, 255)")
    dark.page.get_by_test_id("stMainMenu").get_by_role("button").click()
    dark.page.get_by_role("menuitemradio", name="Light").click()
    expect(dark.page.get_by_test_id("stApp")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert dark.page.get_by_text("Deploy", exact=True).count() == 0
    dark.page.close()


def test_severity_sorts_by_rank(visitor, demo):
    visitor.open("/lint?lint_sort=-severity")
    assert {"note", "warning"} <= set(demo.lint()["severity"])
    expect(visitor.rows.first.locator(".ts-badge").first).to_have_text("Note")
