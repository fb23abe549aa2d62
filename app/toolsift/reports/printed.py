"""What a file shows in place of a page's controls: a table's first rows, and a timeline around its bad call."""

from collections.abc import Iterator, Sequence

from toolsift.reports.document import Aside, Block, Code, Column, Grid, Row, Table, Text, Timeline, aside
from toolsift.wording import in_units, outcome_of, title_of
from toolsift_ingest.wording import listed

TEXT_CHARACTERS = 600
STEPS_BEFORE, STEPS_AFTER = 15, 20
STEP_CHARACTERS = 200
NOT_RECORDED = "(not recorded)"
EVERYTHING = "The JSON and CSV formats have them all."


def printed(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        match block:
            case Table():
                yield from _table(block)
            case Timeline():
                yield from _timeline(block)
            case _:
                yield block


def shortened(text: str, characters: int = TEXT_CHARACTERS) -> str:
    return text if len(text) <= characters else f"{text[:characters]}…"


def recorded(text: str | None) -> Text:
    """Arguments or a result."""
    return NOT_RECORDED if text is None else Code(text) if text.strip() else "(empty)"


def _table(table: Table) -> Iterator[Block]:
    def cell(row: Row, column: Column) -> Text:
        value = row[column.name]
        return column.cell(row) if column.cell else None if value is None else in_units(column.name, value)

    shown = table.frame.head(table.rows)
    if columns := [column for column in table.columns if shown[column.name].count()]:
        yield Grid(
            [column.title or title_of(column.name) for column in columns],
            [[cell(row, column) for column in columns] for row in shown.iter_rows(named=True)],
            [place for place, column in enumerate(columns) if shown[column.name].dtype.is_numeric()],
        )
    if left := table.frame.height - shown.height:
        yield aside(f"And {left:,} more. {EVERYTHING}")


def _timeline(timeline: Timeline) -> Iterator[Block]:
    steps = [step for step in timeline.steps.iter_rows(named=True) if _is_worth_a_row(step)]
    focus = -1 if timeline.focus is None else timeline.focus
    place = next((index for index, step in enumerate(steps) if step["call_index"] == focus), 0)
    first = max(0, min(place - STEPS_BEFORE, len(steps) - STEPS_BEFORE - STEPS_AFTER))
    shown = steps[first : first + STEPS_BEFORE + STEPS_AFTER]
    rows, day = [], None
    for step in shown:
        rows.append(_cells(step))
        if moment := step["started_at"]:
            rows[-1]["Time"] = (
                f"{moment:%H:%M:%S}" if moment.date() == day else (f"{moment:%H:%M:%S}", Aside(f"{moment:%Y-%m-%d}"))
            )
            day = moment.date()
    header = [name for name in ("Time", "Step", "What", "Result", "Finding") if any(row.get(name) for row in rows)]
    marked = [index for index, step in enumerate(shown) if step["findings"] or step["call_index"] == focus]
    yield Grid(header, [[row.get(name) for name in header] for row in rows], (), marked)
    if len(shown) < len(steps):
        yield aside(f"Steps {first + 1:,} to {first + len(shown):,} of {len(steps):,}. {EVERYTHING}")


def _is_worth_a_row(step: Row) -> bool:
    if step["kind"] == "request":
        return step["model"] is not None or step["input_tokens"] is not None
    return bool(step["kind"] != "system")


def _cells(step: Row) -> dict[str, Text]:
    def cut(text: str | None) -> str | None:
        return text and shortened(text, STEP_CHARACTERS)

    if step["kind"] == "request":
        tokens = step["input_tokens"] and f"{step['input_tokens']:,} tokens in"
        return {"Step": "Request", "What": ", ".join(filter(None, (step["model"], tokens)))}
    if step["kind"] != "call":
        return {"Step": "User" if step["kind"] == "user" else "Agent", "What": cut(step["text"]) or NOT_RECORDED}
    found = sorted({title_of(finding["pattern"]) for finding in step["findings"]})
    return {
        "Step": f"Call {step['call_index']}: {cut(step['tool'])}",
        "What": recorded(cut(step["arguments"])),
        "Result": recorded(cut(step["result"])),
        "Finding": listed(found) or (title_of(outcome_of(step)) if step["outcome"] == "error" else None),
    }
