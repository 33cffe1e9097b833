"""Every ```audit block in the docs is compiled, and raises exactly what its fence says.

```audit                      a whole spec, which checks clean
```audit continues            added to the block before it
```audit fails=CODE,CODE      has these errors; `warns=CODE` for warnings
```audit part                 only its syntax is checked
```csv file=NAME              in any language: a file that the page's specs can read
"""

import re
from textwrap import dedent

import pytest
from support.paths import ROOT

from auditlang.workflows.formatting import format_text

FENCE = re.compile(r"(?ms)^ *```(\w+)([^\n]*)\n(.*?)^ *```$")


def examples():
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        text = page.read_text(encoding="utf-8")
        blocks = [
            (fence, dict(mark.partition("=")[::2] for mark in fence[2].split()))
            for fence in FENCE.finditer(text)
        ]
        files = {marks["file"]: dedent(fence[3]) for fence, marks in blocks if "file" in marks}
        spec = ""
        for fence, marks in blocks:
            if fence[1] == "audit":
                spec = (spec if "continues" in marks else "") + dedent(fence[3])
                line = text.count("\n", 0, fence.start()) + 1
                yield pytest.param(spec, marks, files, id=f"{page.name}:{line}")


@pytest.mark.parametrize(("spec", "marks", "files"), list(examples()))
def test_an_example_does_what_the_page_says(checked, spec, marks, files):
    if "part" in marks:
        assert format_text(spec)
        return
    found = checked("", {**files, "spec.audit": spec})
    expected = {
        (severity, code)
        for mark, severity in [("fails", "error"), ("warns", "warning")]
        for code in marks.get(mark, "").split(",")
        if code
    }
    # An example is short: it may only set the stage, or have too few items for a study.
    excused = {("error", "no-items"), ("warning", "few-units")} - expected
    raised = {(one.severity, one.code) for one in found.diagnostics} - excused
    assert raised == expected, str(found)
