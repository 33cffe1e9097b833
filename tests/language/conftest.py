from textwrap import dedent

import pytest

from auditlang.api.specs import check, load_spec


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes spec.audit and other files in the current folder. The language is English unless it says."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)

    def write(text, files=None):
        text = dedent(text).strip() + "\n"
        spec = text if "languages" in text else text + "languages en\n"
        for name, content in {"spec.audit": spec, **(files or {})}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return "spec.audit"

    return write


@pytest.fixture
def checked(write):
    return lambda text, files=None: check(write(text, files))


@pytest.fixture
def codes(checked):
    return lambda text, files=None: [diagnostic.code for diagnostic in checked(text, files).diagnostics]


@pytest.fixture
def plan(write):
    return lambda text, files=None: load_spec(write(text, files)).plan()
