import pytest
from support.editor import Editor


@pytest.fixture(scope="session")
def running_editor():
    editor = Editor()
    yield editor
    editor.stop()


@pytest.fixture
def editor(running_editor):
    yield running_editor
    running_editor.close_all()
    assert not running_editor.errors


@pytest.fixture
def folder(tmp_path):
    """Deep enough that no other test's files are above it."""
    folder = tmp_path.resolve() / "my work" / "稽核"
    folder.mkdir(parents=True)
    return folder
