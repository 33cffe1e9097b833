"""The gate as JUnit XML, which CI systems show as tests: a suite for each model."""

import re
from xml.etree import ElementTree

from ..analysis.results import RequirementResult, Results
from ..base.words import printable
from .failures import failing_items
from .wording import grouped, label


def junit(results: Results) -> str:
    root = _add(None, "testsuites", name=results.spec["name"], **_counts(results.requirements))
    for model, rows in grouped(results.requirements, lambda row: row.model).items():
        suite = _add(root, "testsuite", name=model, **_counts(rows))
        properties = _add(suite, "properties")
        for name in ("plan_hash", "analysis_hash"):
            _add(properties, "property", name=name, value=results.spec[name])
        for row in rows:
            where = label(*row.place.labels, separator=", ")
            name = f"{row.requirement} [{where}]" if where else row.requirement
            case = _add(suite, "testcase", name=name, classname=f"{results.spec['name']}.{model}")
            if row.passed:
                _add(case, "system-out").text = _legal(row.detail)
            else:
                failure = _add(case, "failure", message=row.detail, type="requirement")
                failure.text = _legal("\n".join([row.detail, *failing_items(results, row)]))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _counts(rows: list[RequirementResult]) -> dict[str, str]:
    return {"tests": str(len(rows)), "failures": str(sum(not row.passed for row in rows)), "errors": "0"}


def _add(parent: ElementTree.Element | None, tag: str, **attributes: str) -> ElementTree.Element:
    element = ElementTree.Element(tag, {name: _legal(value) for name, value in attributes.items()})
    if parent is not None:
        parent.append(element)
    return element


def _legal(text: str) -> str:
    """Replace the characters that XML cannot hold, escaped or not."""
    return re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", printable(text))
