"""Plotly figures from the API's DataFrames, shared by the dashboard, the HTML review and the notebooks."""

from toolsift.charts.calls import call_distribution, calls_by_day, latency_histogram
from toolsift.charts.evals import eval_outcomes
from toolsift.charts.findings import confusion_heatmap, findings_by_day, worst_problems
from toolsift.charts.jobs import problem_course
from toolsift.charts.menu import chain_diagram, flaws_by_rule, merge_savings, plan_waterfall
from toolsift.charts.spend import (
    definition_sizes,
    oversized_savings,
    spend_by_day,
    spend_parts,
    spend_ranking,
    unused_cost,
)

__all__ = [
    "call_distribution",
    "calls_by_day",
    "chain_diagram",
    "confusion_heatmap",
    "definition_sizes",
    "eval_outcomes",
    "findings_by_day",
    "flaws_by_rule",
    "latency_histogram",
    "merge_savings",
    "oversized_savings",
    "plan_waterfall",
    "problem_course",
    "spend_by_day",
    "spend_parts",
    "spend_ranking",
    "unused_cost",
    "worst_problems",
]
