"""How conversations ended, beside the tools that they called and the problems that they had."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Unpack

from toolsift.api.base import in_snapshot
from toolsift.api.findings import FindingsApi
from toolsift_ingest.errors import ToolsiftError
from toolsift_queries.frames import frame_of
from toolsift_queries.review.outcomes import Association, associations
from toolsift_queries.review.wording import phrase
from toolsift_queries.window import Filters

if TYPE_CHECKING:
    import polars as pl


class OutcomesApi(FindingsApi):
    @in_snapshot
    def outcomes(self, by: Literal["tool", "problem"] = "tool", **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per tool or problem, ranked by how much more often its conversations fail. This is association.

        Columns: title, tool_id, problem_id, measure (`success`, or `score` where failed means below the median
        score), conversations, failed, failure_rate, the same three of the `other_` conversations of the same agents
        and models, gap (the difference in rates), gap_low and gap_high (its 95% interval), p_value, is_clear.
        """
        if by not in ("tool", "problem"):
            raise ToolsiftError(f"Outcomes are ranked by tool or by problem, not by {by!r}.")
        rows = self._once("outcomes", filters, lambda: self._frame("review/outcomes", filters)).filter(kind=by)
        problems = self._problem_rows(filters) if rows.height and by == "problem" else []
        named = {row["problem_id"]: (phrase(row), row["tool_id"]) for row in problems}
        return frame_of(Association, associations(rows.to_dicts(), named))

    def _problem_rows(self, filters: Filters) -> list[dict[str, Any]]:
        return self._once("problem_rows", filters, lambda: self.problems(**filters).to_dicts())
