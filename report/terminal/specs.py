"""Show what `check`, `init`, `pack` and `unpack` did. A record here is what `--json` prints."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from ...base.words import counted, printable
from ...dsl.diagnostics import Diagnostic


def check_summary(spec: str, diagnostics: Sequence[Diagnostic]) -> str:
    if not diagnostics:
        return f"{spec}: no problems found"
    errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    return f"{spec}: {counted(errors, 'error')}, {counted(len(diagnostics) - errors, 'warning')}"


def warning_lines(spec: str, warnings: Sequence[Diagnostic]) -> Iterator[str]:
    if warnings:
        yield f"{spec} has {counted(len(warnings), 'warning')}: see `audit check {spec}`."


def render_project(project: dict[str, Any], diagnostics: str, ok: bool) -> str:
    written = [*(f"Wrote {path}" for path in project["written"]), *project["notes"]]
    heading = "Next:" if ok else "Fix the errors above, and then:"
    steps = ("check", "compile", "exec") if ok else ("check",)
    commands = [f"  audit {step} {shlex.quote(project['spec'])}" for step in steps]
    parts = [written, diagnostics.splitlines(), [heading, *commands]]
    return printable("\n\n".join("\n".join(part) for part in parts if part))


def header_lines(about: dict[str, str]) -> Iterator[str]:
    if missing := [entry for entry in ("version", "license", "citation") if entry not in about]:
        yield f"Its `audit` header has no {', '.join(missing)}, which others will look for."


def render_pack(pack: dict[str, Any], heading: str) -> str:
    own = [name.partition("/")[2] for name in pack["files"] if name.startswith("source/")]
    facts = {
        "spec": f"{pack['name']} {pack['about'].get('version', '')}",
        "files": ", ".join([*own, counted(len(pack["files"]) - len(own), "bundled file")]),
        "plan": pack["plan_hash"],
        "analysis": pack["analysis_hash"],
        "sha256": pack["sha256"],
    }
    return printable("\n".join([heading, *(f"  {name:<9} {fact}" for name, fact in facts.items())]))
