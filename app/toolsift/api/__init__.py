"""The Python API. The CLI, dashboard, reports and notebooks all call it."""
