"""What this installation has: bundled specs, the standard library, and providers."""

import os
from importlib.util import find_spec
from itertools import takewhile
from typing import Any

from ..compiler.problems import Problems
from ..compiler.project.files import STD, Project
from ..compiler.resolve.answer_words import entries
from ..compiler.resolve.resolver import ABOUT
from ..dsl.tree import NOWHERE
from ..runtime.backends.plugins import package_of, plugins
from ..runtime.backends.profiles import OWN_PROVIDERS
from ..runtime.backends.remote.providers import PROVIDERS
from .folders import INSTALLED, bundled_specs

Record = dict[str, Any]

# The package that each local provider runs on, and the extra that installs it.
_LOCAL = {"hf": ("transformers", "local"), "vllm": ("vllm", "vllm")}


def catalogue() -> dict[str, list[Record]]:
    """List the `specs`, `stdlib` and `providers`. It says whether each key is set, and never what it is."""
    project = Project(INSTALLED, Problems())
    modules = project.files.modules()
    return {
        "specs": [_spec(name, file, project) for name, file in bundled_specs().items()],
        "stdlib": [_module(name, file, project) for name, file in modules.items() if file.startswith(STD)],
        "providers": _providers(),
    }


def _spec(name: str, file: str, project: Project) -> Record:
    header = project.tree(file, NOWHERE).find("header")
    about = entries(header, ABOUT) if header else {}
    return {"name": name} | {entry: about[entry][0] if entry in about else None for entry in ABOUT}


def _module(name: str, file: str, project: Project) -> Record:
    comments = takewhile(lambda line: line.startswith("#"), project.text(file, NOWHERE).splitlines())
    return {"name": name, "description": " ".join(line.lstrip("# ") for line in comments)}


def _providers() -> list[Record]:
    found: dict[str, Record] = {}
    for name, (package, extra) in _LOCAL.items():
        found[name] = {"kind": "local", "extra": extra, "installed": find_spec(package) is not None}
    for name, provider in PROVIDERS.items():
        variable = provider.key_variable
        key_set = bool(os.environ.get(variable, "").strip()) if variable else None
        found[name] = {
            "kind": "hosted" if provider.hosted else "server",
            "key_variable": variable,
            "key_set": key_set,
        }
    for name in OWN_PROVIDERS:
        found[name] = {"kind": "own"}
    for name, points in plugins().items():
        found.setdefault(name, {"kind": "plugin", "package": ", ".join(map(package_of, points))})
    blank = {"key_variable": None, "key_set": None, "installed": True, "extra": None, "package": None}
    return [{"name": name, "kind": None} | blank | record for name, record in found.items()]
