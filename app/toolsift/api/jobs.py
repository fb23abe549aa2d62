"""The three jobs: the weekly review, the deletion decision and the incident postmortem."""

from toolsift.api.postmortem import PostmortemApi
from toolsift.api.review import ReviewApi


class JobsApi(PostmortemApi, ReviewApi):
    """Each job is built from the answers of the other areas."""
