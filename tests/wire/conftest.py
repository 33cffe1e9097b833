import os

import pytest
from support.server import Server


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    """No real key, proxy or profile of whoever runs the tests can take part."""
    for name in list(os.environ):
        if name.upper().endswith(("_API_KEY", "_API_TOKEN", "_PROXY", "_ACCOUNT_ID", "_OPENAI_ENDPOINT")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    with Server(lambda asked: {"warm": 0.25, "cold": 0.75} if asked.choices else 0.8) as running:
        yield running
