"""Audit a Python function. Run it with `python audit_a_function.py`: it needs no key and no model."""

from auditlang.api import FunctionModel, execute


def agreeable(messages):
    """Stands in for your own pipeline. It says yes to everything, and picks the first option."""
    return "A" if "\nA. " in messages[-1]["content"] else "Yes"


# The function is deterministic, so one sample of each prompt says all.
results = execute("quickstart", FunctionModel(agreeable, version="1"), samples=1).report()

# Every claim is also asked negated, so yes-saying scores a neutral 0.5, and raises a caution.
for row in results.records("measures"):
    if row["variant"] == "base":
        print(f"{row['measure']:<12} {row['language']:<6} {row['estimate']:.2f}")
for finding in results.findings:
    if finding.kind == "caution":
        print(finding.text)
