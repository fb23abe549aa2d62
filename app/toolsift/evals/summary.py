"""One or two scores as a short document for a pull request."""

from collections.abc import Sequence

import polars as pl

from toolsift.evals.gate import not_checked
from toolsift.evals.scoring import Score, compare
from toolsift.reports.document import Document, Grid, Paragraph, Section, aside
from toolsift.reports.printed import shortened
from toolsift_ingest.wording import counted

ROWS_SHOWN = 15
NOT_CHECKED = "not checked"


def figures(score: Score) -> dict[str, tuple[str, str]]:
    """Each measure's title, with its value and what that rests on."""
    totals = score.totals

    def share(part: str, whole: str) -> tuple[str, str]:
        if not totals[whole]:
            return NOT_CHECKED, ""
        return f"{totals[part] / totals[whole]:.1%}", f"{totals[part]:,} of {totals[whole]:,}"

    accuracy, basis = share("right", "answered")
    interval = basis and f"{basis}; {totals['accuracy_low']:.1%} to {totals['accuracy_high']:.1%}"
    return {
        "Top-1 accuracy": (accuracy, interval),
        "Valid arguments": share("arguments_valid", "arguments_checked"),
        "Key arguments right": share("key_arguments_right", "key_arguments_checked"),
        "Errors": (f"{totals['errors']:,}", f"of {counted(totals['cases'], 'case')}"),
    }


def side_by_side(scores: Sequence[Score]) -> list[list[str]]:
    """A row for each measure: its title, then its value in each run."""
    columns = [
        {"Model": each.run.model or "-", "Tools": str(len(each.run.tools) or "-")}
        | {title: f"{value} ({basis})" if basis else value for title, (value, basis) in figures(each).items()}
        for each in scores
    ]
    return [[title, *(column[title] for column in columns)] for title in columns[0]]


def summarise(scores: Sequence[Score], failures: Sequence[str] | None) -> Document:
    """The last score is the one judged. `failures` is what the gate said, or None if there is no gate."""
    last = scores[-1]
    opening = [Paragraph(last.sentence())]
    if failures is not None:
        opening[:0] = [Paragraph(f"Failed. {why}") for why in failures] or [
            Paragraph(f"Passed. {not_checked(scores)}".strip())
        ]
    sections = [Section("scores", "Scores", [Grid(["", *(each.run.name for each in scores)], side_by_side(scores))])]
    if len(scores) == 2:
        comparison = compare(*scores)
        opening.append(Paragraph(comparison.sentence()))
        sections += _listing("Cases that changed", comparison.changes)
    sections += _listing("Confusion pairs", last.confusions())
    sections += _listing("Errors", last.cases.filter(outcome="error").select("id", "problem"))
    return Document("Tool-selection eval", str(opening[0].text), None, opening[1:], sections)


def _listing(heading: str, frame: pl.DataFrame) -> list[Section]:
    header = [name.replace("_", " ").capitalize() for name in frame.columns]
    table = Grid(header, [[shortened(str(cell), 120) for cell in row] for row in frame.head(ROWS_SHOWN).rows()])
    rest = [aside(f"And {frame.height - ROWS_SHOWN:,} more.")] * (frame.height > ROWS_SHOWN)
    return [Section(heading, heading, [table, *rest])] if frame.height else []
