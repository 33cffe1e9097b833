"""The rules of the code's shape, which no single feature's tests would notice breaking."""

import ast
import graphlib
import subprocess
import sys
import tomllib

import pytest
from support.paths import ROOT

# A folder may import those of a lower rank.
RANKS = {
    "base": 0,
    "stdlib": 0,
    "specs": 0,
    "dsl": 1,
    "compiler": 2,
    "runtime": 3,
    "analysis": 4,
    "lab": 5,
    "report": 6,
    "workflows": 7,
    "editor": 8,
    "api": 9,
    "cli": 10,
}
PURE = ("dsl", "compiler", "analysis")
INPUT_OUTPUT = {
    "open",
    "print",
    "input",
    "read_text",
    "read_bytes",
    "write_text",
    "write_bytes",
    "glob",
    "urlopen",
}
INPUT_OUTPUT_MODULES = {"os", "sys", "socket", "subprocess", "sqlite3", "httpx", "shutil", "tempfile", "time"}


def modules(*folders):
    for folder in folders:
        for path in sorted((ROOT / folder).rglob("*.py")):
            yield path.relative_to(ROOT), ast.parse(path.read_text(encoding="utf-8"))


def imports(path, tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = ["auditlang", *path.parts][: -node.level] if node.level else []
            yield from (".".join(filter(None, [*package, node.module, alias.name])) for alias in node.names)


def test_imports_run_one_way():
    upward = [
        f"{path} imports {name}"
        for path, tree in modules(*RANKS)
        for name in imports(path, tree)
        if name.startswith("auditlang.")
        and (folder := name.split(".")[1]) != path.parts[0]
        and RANKS[folder] >= RANKS[path.parts[0]]
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    imported = {
        ".".join(["auditlang", *path.with_suffix("").parts]).removesuffix(".__init__"): set(
            imports(path, tree)
        )
        for path, tree in modules(*RANKS)
    }
    graph = {
        module: {name if name in imported else name.rpartition(".")[0] for name in names}
        for module, names in imported.items()
    }
    assert "auditlang.dsl.tokens" in graph["auditlang.dsl.parser"]
    graphlib.TopologicalSorter(graph).prepare()  # Its error names a circle.


def test_the_core_does_no_input_or_output():
    found = []
    for path, tree in modules(*PURE):
        found += [
            (str(path), name) for name in imports(path, tree) if name.split(".")[0] in INPUT_OUTPUT_MODULES
        ]
        called = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
        names = (getattr(function, "id", getattr(function, "attr", "")) for function in called)
        found += [(str(path), name) for name in names if name in INPUT_OUTPUT]
    # The parser reads its own grammar, and an image is opened from bytes that the caller gave.
    assert found == [("dsl/parser.py", "read_text"), ("compiler/project/images.py", "open")]


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"][
        "packages"
    ]
    assert {".".join(["auditlang", *path.parent.parts]) for path, _ in modules(*RANKS)} <= set(listed)


@pytest.mark.parametrize("words", [["--help"], ["check", "quickstart"], ["compile", "quickstart"]])
def test_reading_a_spec_imports_nothing_heavy(words, tmp_path):
    command = [sys.executable, "-X", "importtime", "-c", "from auditlang.cli import main; main()", *words]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"torch", "transformers", "scipy", "numpy", "matplotlib", "httpx"})


def test_the_first_call_waits_for_none_of_the_reports_libraries():
    script = "import sys, auditlang.api.execution, auditlang.cli.progress; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "auditlang.runtime.execution.session" in imported
    assert {"numpy", "scipy", "auditlang.runtime.reading.reader"}.isdisjoint(imported)
