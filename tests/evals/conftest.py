import pytest


@pytest.fixture(autouse=True)
def no_account(monkeypatch):
    """No test can reach, or spend from, the developer's own account."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
