"""The command that serves the dashboard."""

from toolsift.cli.options import Database, Serving


def dashboard(database: Database, serving: Serving) -> None:
    """Explore a store in the browser. It listens on 127.0.0.1 only, and shows new data as it is loaded.

    Example: toolsift dashboard --port 8600 --no-browser
    """
    from toolsift.dashboard.launch import serve

    serve(database.db, serving.port, not serving.no_browser, config=database.config)
