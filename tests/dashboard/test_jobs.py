"""The three jobs, each from start to finish in the browser."""

import shutil
import tomllib
from datetime import timedelta

import pytest
from playwright.sync_api import expect

import toolsift
from toolsift_samples.demo.story import REMOVED_TOOL, Story

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def store(demo_path, tmp_path_factory):
    folder = shutil.copytree(demo_path.parent, tmp_path_factory.mktemp("jobs") / "demo")
    return toolsift.open(folder / demo_path.name)


@pytest.fixture(scope="module")
def story(store):
    return Story(store.coverage().last_at.date())


@pytest.fixture(scope="module")
def visitor(store, serve, visit):
    return visit(serve(store.path))


def test_weekly_review(visitor, store, story):
    review = store.review()
    visitor.open("/conversation")
    visitor.click("Weekly review")
    expect(visitor.answer).to_have_text(review.headline)
    expect(visitor.main).to_contain_text(f"from {story.monday.date()}")
    first = visitor.page.locator(".ts-card")
    expect(first).to_have_count(5)
    expect(first.first).to_contain_text("Find out why github/search_code failed")
    expect(first.nth(1)).to_contain_text("wiki/search_documents")

    visitor.click("Problems")
    expect(visitor.rows.filter(has_text="wiki/search_documents").first).to_contain_text("New")
    expect(visitor.rows.filter(has_text="Fixed")).to_contain_text("tracker/search_issues")
    visitor.click("Outcomes")
    expect(visitor.main).to_contain_text("association, not cause")
    visitor.click("What changed")
    expect(visitor.rows.last).to_contain_text("Server wiki added")
    visitor.click(visitor.main.get_by_role("link", name="Spend"))
    expect(visitor.main).to_contain_text(f"{review.spend.request_tokens:,} tokens")
    visitor.click("Earlier decisions")
    expect(visitor.rows).to_contain_text([REMOVED_TOOL])
    assert visitor.clipped() == []

    assert visitor.download("Markdown for a ticket") == review.markdown(visitor.url)
    assert "Server wiki added" in visitor.download("HTML with charts")

    earlier = story.monday.date() - timedelta(days=7)
    visitor.choose("Period", f"{earlier} to {earlier + timedelta(days=6)}")
    expect(visitor.answer).to_have_text(store.review(earlier).headline)
    assert visitor.parameters()["week"] == str(earlier)


def test_postmortem_from_a_time_range_alone(visitor, store, story):
    day = story.incident_at.date()
    visitor.open("/postmortem")
    visitor.enter("Or from", str(day))
    visitor.enter("To", str(day + timedelta(days=2)))
    expect(visitor.answer).to_contain_text(f"Likely cause: Server wiki added, with 2 tools, first seen {day}")
    expect(visitor.rows.filter(has_text="Service version 2.12.0")).to_contain_text("Unlikely")
    assert visitor.clipped() == []

    report = store.postmortem(since=day, until=day + timedelta(days=2))
    visitor.click("First bad call")
    expect(visitor.page.locator(".ts-card")).to_contain_text(report.bad_call.asked)
    expect(visitor.page.locator(".ts-card")).to_contain_text(report.bad_call.told)
    visitor.click("Timeline")
    expect(visitor.page.locator(".ts-step.focus")).to_contain_text("search_documents")
    assert visitor.download("Markdown for a ticket") == report.markdown(visitor.url)

    [trace_id] = store.sql(
        "select min(trace_id) from tool_calls where conversation_id = ?", [report.conversation_id]
    ).row(0)
    visitor.open("/postmortem")
    visitor.enter("Conversation or trace id", trace_id)
    expect(visitor.answer).to_contain_text("Likely cause: Server wiki added")
    visitor.enter("Conversation or trace id", "no-such-id")
    expect(visitor.page.locator(".ts-note")).to_contain_text("No conversation or trace has the id")


def test_deletion_decision(visitor, store):
    def record(reason):
        visitor.page.get_by_role("textbox", name="Reason").fill(reason)
        visitor.click(visitor.page.get_by_role("button", name="Record decision"))

    deleted, kept = store.unused()["tool_id"].head(2)
    visitor.open("/decide")
    expect(visitor.answer).to_contain_text("9 to delete")
    expect(visitor.rows.filter(has_text="rollback")).to_contain_text("Keep")

    visitor.click(visitor.rows.filter(has_text=deleted).get_by_role("link", name="Decide"))
    expect(visitor.page.locator(".ts-card")).to_contain_text("0 calls in 90 observed days")
    record("")
    expect(visitor.page.locator(".ts-note")).to_contain_text("needs a reason")
    record("Nobody has needed it.")
    expect(visitor.page.locator(".ts-note")).to_contain_text(f"Recorded: delete {deleted}")
    expect(visitor.answer).to_contain_text("8 to delete")

    visitor.click(visitor.rows.filter(has_text=kept).get_by_role("link", name="Decide"))
    visitor.click(visitor.page.get_by_role("radio", name="Keep"))
    record("The year-end job needs it.")
    written = tomllib.loads(store.decisions_path.read_text())["decision"][-2:]
    assert [(each["tool"], each["choice"], each["reason"]) for each in written] == [
        (deleted, "delete", "Nobody has needed it."),
        (kept, "keep", "The year-end job needs it."),
    ]

    visitor.click("Follow-up")
    expect(visitor.rows.filter(has_text=deleted)).to_contain_text(f"{written[0]['predicted_tokens']:,}")
    expect(visitor.rows.filter(has_text=deleted)).to_contain_text("Pending")
    expect(visitor.rows.filter(has_text=REMOVED_TOOL)).to_contain_text("Done")
    expect(visitor.page.locator(".ts-note")).to_contain_text("was still called")

    visitor.click(visitor.page.get_by_test_id("stSidebar").get_by_role("link", name="Plan"))
    deletions = visitor.page.locator(".ts-plan-step").filter(has=visitor.page.locator(".ts-badge", has_text="Delete"))
    expect(deletions.filter(has_text=deleted)).to_contain_text("A person decided this")
    expect(deletions.filter(has_text=kept)).to_have_count(0)
