"""The questions that only the dashboard asks. They are no part of the public API."""

from toolsift.api.store import Store


class PageStore(Store):
    """The store as pages see it."""
