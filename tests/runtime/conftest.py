import pytest
from support.runs import write_spec
from support.server import Server

from auditlang.runtime import executor


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty working folder but for demo.audit, which has 9 prompts, and none of the user's profiles."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    write_spec()
    return tmp_path


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def impatient(monkeypatch):
    """The same attempts, without the half minute of waiting."""
    monkeypatch.setattr(executor, "FIRST_WAIT", 0.0005)
