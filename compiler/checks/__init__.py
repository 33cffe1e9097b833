"""Warnings about a design that compiles and would still mislead."""

from ..plan import Plan
from ..problems import Problems
from ..project import Project


def review(plan: Plan, project: Project, problems: Problems) -> None:
    """The audit lacks whatever had an error."""
