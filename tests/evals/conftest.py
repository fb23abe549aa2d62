import os

import pytest


@pytest.fixture(autouse=True)
def no_account(monkeypatch):
    """No test can reach, or spend from, the developer's own account."""
    for name in [*os.environ]:
        if name.startswith(("OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
