import os

import pytest
from support.server import Server


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with Server(lambda asked: {"warm": 0.25, "cold": 0.75} if asked.choices else 0.8) as running:
        yield running
