"""The state of the menu at a glance, with a way into each analysis."""

import polars as pl

from toolsift import charts
from toolsift.api.spend_totals import SpendTotals
from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import link
from toolsift.dashboard.layout import Stat
from toolsift.dashboard.markup import anchor, html, joined
from toolsift.dashboard.pages.findings import PROBLEM_COLUMNS, no_mistakes
from toolsift.dashboard.pages.unused import deletable
from toolsift.dashboard.view import View
from toolsift.dashboard.wording import compact, dollars, percent
from toolsift_ingest.wording import counted

PROBLEMS_SHOWN = 5


def show(view: View) -> None:
    coverage = view.coverage
    unused, rates = view.ask_local(view.store.unused), view.ask(view.store.rates)
    has_menu = unused.height or view.ask_local(view.store.definitions).height
    if not coverage.calls and not coverage.requests:
        layout.answer("No traces here yet.", coverage.sentence())
        pages = (anchor(title, link(page)) for page, title in (("lint", "Lint"), ("collapse", "Collapse candidates")))
        advice = html("{} work from a catalog alone. ", joined(pages, " and ")) if has_menu else ""
        layout.empty(
            "Nothing was called", html("{}Widen the window, or {}.", advice, anchor("load traces", link("sources")))
        )
        return
    totals = view.ask(view.store.spend_totals)
    doomed, mistakes = unused.filter(verdict="delete"), int(rates["findings"].sum())
    is_checked = bool(mistakes or rates["calls_checked"].sum())
    sentences = [
        _menu_sentence(unused, doomed) if has_menu else "No tool list was recorded, so unused tools cannot be known.",
        f"The agents made {counted(mistakes, 'mistake')}." if mistakes else no_mistakes(rates),
    ]
    layout.answer(" ".join(sentences), coverage.sentence())
    if rates["calls_not_checked"].sum() > rates["calls_checked"].sum():
        advice = anchor("See what to record", link("sources"))
        layout.note(html("Most calls could not be checked for mistakes. {}.", advice), "warning")
    unchecked = "in the calls checked" if rates["calls_not_checked"].sum() else ""
    layout.stats(
        Stat("Calls", f"{coverage.calls:,}", f"in {counted(coverage.conversations, 'conversation')}", link("calls")),
        Stat(
            "Mistakes",
            f"{mistakes:,}" if is_checked else "–",
            unchecked or "of four patterns",
            link("findings"),
        ),
        Stat(
            "Tools never called",
            f"{unused.height:,}" if has_menu else "–",
            f"{doomed.height:,} to delete" if has_menu else "no tool list",
            link("unused"),
        ),
        *_spend_stats(totals),
    )
    if coverage.observed_days > 1 and mistakes:
        layout.chart(
            charts.findings_by_day(view.ask(view.store.rates_by_day)), "overview", days_to=link("calls", pattern="any")
        )
    elif coverage.calls:
        layout.chart(charts.call_distribution(view.ask_local(view.store.tools), top=10), "overview")
    if mistakes:
        problems = view.ask_local(view.store.problems)
        everything = anchor("See them all", link("findings"))
        layout.section(
            "Problems to fix first", html("Ranked by conversations hurt, then tokens wasted. {}", everything)
        )
        tables.grid(problems.head(PROBLEMS_SHOWN), PROBLEM_COLUMNS)


def _menu_sentence(unused: pl.DataFrame, doomed: pl.DataFrame) -> str:
    if doomed.height:
        return deletable(doomed)
    if unused.height:
        return f"{counted(unused.height, 'offered tool')} had no call."
    return "Every offered tool was called."


def _spend_stats(totals: SpendTotals) -> list[Stat]:
    if not totals.request_tokens:
        return [Stat("Tokens spent on tools", "–", "no usage or messages recorded", link("spend"))]
    is_floor = totals.menuless_requests or totals.unsized_requests or totals.unsized_calls
    share = f"{'at least ' if is_floor else ''}{percent(totals.tool_tokens / totals.request_tokens)}"
    whole = f"{compact(totals.request_tokens)}{' estimated' if totals.estimated_tokens else ''}"
    price = "no price is known"
    if totals.tool_usd is not None:
        price = f"{'or more, ' if is_floor else ''}of {dollars(totals.request_usd)}"
        price += ", partial" if totals.is_partial else ""
    return [
        Stat("Tokens spent on tools", compact(totals.tool_tokens), f"{share} of {whole}", link("spend")),
        Stat("Cost of tools", dollars(totals.tool_usd), price, link("spend")),
    ]
