"""The public Python functions and types. docs/python.md introduces them.

The imports below are the one list of them. None runs until its name is asked for, so that checking a spec
never waits for the statistics or the lab.
"""

import functools
import importlib
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..analysis.changes.diff import Diff as Diff
    from ..analysis.results import ComparisonResult as ComparisonResult
    from ..analysis.results import Finding as Finding
    from ..analysis.results import MeasureResult as MeasureResult
    from ..analysis.results import ModelResult as ModelResult
    from ..analysis.results import RequirementResult as RequirementResult
    from ..analysis.results import Results as Results
    from ..analysis.verify import Verdict as Verdict
    from ..base.errors import AuditError as AuditError
    from ..base.errors import UsageError as UsageError
    from ..compiler.model.requests import Query as Query
    from ..compiler.model.requests import Request as Request
    from ..compiler.model.requests import Target as Target
    from ..dsl.diagnostics import Diagnostic as Diagnostic
    from ..dsl.diagnostics import SpecError as SpecError
    from ..runtime.backends.backend import Backend as Backend
    from ..runtime.backends.functions import FunctionModel as FunctionModel
    from ..runtime.backends.profiles import Price as Price
    from ..runtime.backends.profiles import Profile as Profile
    from ..runtime.execution.schedule import Progress as Progress
    from ..runtime.replies import Fault as Fault
    from ..runtime.replies import Reply as Reply
    from ..runtime.replies import Usage as Usage
    from ..workflows.coding.coding import CodingStatus as CodingStatus
    from ..workflows.coding.coding import ImportedSheet as ImportedSheet
    from ..workflows.coding.coding import coding_status as coding_status
    from ..workflows.coding.coding import export_sheet as export_sheet
    from ..workflows.coding.coding import forget_rater as forget_rater
    from ..workflows.coding.coding import import_sheet as import_sheet
    from ..workflows.coding.judging import Judged as Judged
    from ..workflows.coding.judging import judge as judge
    from ..workflows.coding.matches import FlaggedAnswer as FlaggedAnswer
    from ..workflows.coding.matches import Matches as Matches
    from ..workflows.coding.matches import MatchInContext as MatchInContext
    from ..workflows.coding.matches import find_matches as find_matches
    from ..workflows.formatting import format_files as format_files
    from ..workflows.formatting import format_text as format_text
    from ..workflows.importing.account import Imported as Imported
    from ..workflows.importing.imports import import_files as import_files
    from ..workflows.installed import catalogue as catalogue
    from ..workflows.planning import CallPlan as CallPlan
    from ..workflows.planning import compile as compile
    from ..workflows.sharing.packing import Packed as Packed
    from ..workflows.sharing.packing import pack as pack
    from ..workflows.sharing.packing import unpack as unpack
    from ..workflows.specs import Checked as Checked
    from ..workflows.specs import Spec as Spec
    from ..workflows.specs import check as check
    from ..workflows.specs import load_spec as load_spec
    from ..workflows.starting.projects import Project as Project
    from ..workflows.starting.projects import init as init
    from .diffs import diff as diff
    from .execution import Execution as Execution
    from .execution import Observer as Observer
    from .execution import Settings as Settings
    from .execution import execute as execute
    from .lab.corpus import CorpusAudit as CorpusAudit
    from .lab.corpus import Counting as Counting
    from .lab.corpus import count_corpus as count_corpus
    from .lab.steering import Design as Design
    from .lab.steering import Rule as Rule
    from .lab.steering import steer as steer
    from .lab.weights import compare_weights as compare_weights
    from .lab.weights import weight_manifest as weight_manifest
    from .publishing import figure_names as figure_names
    from .publishing import html as html
    from .publishing import methods_text as methods_text
    from .publishing import table_names as table_names
    from .publishing import table_records as table_records
    from .publishing import table_text as table_text
    from .publishing import write_figure as write_figure
    from .publishing import write_html as write_html
    from .publishing import write_junit as write_junit
    from .refreshing import refresh as refresh
    from .reports import Report as Report
    from .reports import calls as calls
    from .reports import report as report
    from .reports import write_records as write_records
    from .verification import verify as verify
else:

    @functools.cache
    def _modules() -> dict[str, str]:
        import ast

        tree = ast.parse(Path(__file__).read_text(encoding="utf-8"))
        imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.level)
        return {alias.name: "." * node.level + node.module for node in imports for alias in node.names}

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if name not in _modules():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_modules()[name], __name__), name)

    def __dir__() -> list[str]:
        return sorted(_modules())
