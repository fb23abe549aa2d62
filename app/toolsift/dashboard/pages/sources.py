"""What each source recorded, and loading more."""

from toolsift.dashboard.upload import uploader
from toolsift.dashboard.view import View


def show(view: View) -> None:
    uploader(view)
