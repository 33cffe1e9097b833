"""The public Python functions and types. docs/python.md introduces them.

The imports below are the one list of them. None runs until its name is asked for, so that checking a spec
never waits for the statistics or the lab.
"""

import functools
import importlib
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..analysis.diff import Diff as Diff
    from ..analysis.results import ComparisonResult as ComparisonResult
    from ..analysis.results import Finding as Finding
    from ..analysis.results import MeasureResult as MeasureResult
    from ..analysis.results import ModelResult as ModelResult
    from ..analysis.results import RequirementResult as RequirementResult
    from ..analysis.results import Results as Results
    from ..analysis.verify import Verdict as Verdict
    from ..compiler.requests import Query as Query
    from ..compiler.requests import Request as Request
    from ..compiler.requests import Target as Target
    from ..dsl.diagnostics import Diagnostic as Diagnostic
    from ..dsl.diagnostics import SpecError as SpecError
    from ..dsl.errors import AuditError as AuditError
    from ..dsl.errors import UsageError as UsageError
    from ..runtime.backend import Backend as Backend
    from ..runtime.functions import FunctionModel as FunctionModel
    from ..runtime.profiles import Price as Price
    from ..runtime.profiles import Profile as Profile
    from ..runtime.replies import Fault as Fault
    from ..runtime.replies import Reply as Reply
    from ..runtime.replies import Usage as Usage
    from ..runtime.work import Progress as Progress
    from .diffs import diff as diff
    from .execution import Execution as Execution
    from .execution import Observer as Observer
    from .execution import Settings as Settings
    from .execution import execute as execute
    from .formatting import format_files as format_files
    from .formatting import format_text as format_text
    from .importers.account import Imported as Imported
    from .importers.imports import import_files as import_files
    from .installed import catalogue as catalogue
    from .lab.corpus import CorpusAudit as CorpusAudit
    from .lab.corpus import Counting as Counting
    from .lab.corpus import count_corpus as count_corpus
    from .lab.steering import Design as Design
    from .lab.steering import Rule as Rule
    from .lab.steering import steer as steer
    from .lab.weights import compare_weights as compare_weights
    from .lab.weights import weight_manifest as weight_manifest
    from .open_answers.coding import CodingStatus as CodingStatus
    from .open_answers.coding import ImportedSheet as ImportedSheet
    from .open_answers.coding import coding_status as coding_status
    from .open_answers.coding import export_sheet as export_sheet
    from .open_answers.coding import forget_rater as forget_rater
    from .open_answers.coding import import_sheet as import_sheet
    from .open_answers.judging import Judged as Judged
    from .open_answers.judging import judge as judge
    from .open_answers.matches import FlaggedAnswer as FlaggedAnswer
    from .open_answers.matches import Matches as Matches
    from .open_answers.matches import MatchInContext as MatchInContext
    from .open_answers.matches import find_matches as find_matches
    from .plans import CallPlan as CallPlan
    from .plans import compile as compile
    from .projects import Project as Project
    from .projects import init as init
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
    from .sharing.packing import Packed as Packed
    from .sharing.packing import pack as pack
    from .sharing.packing import unpack as unpack
    from .specs import Checked as Checked
    from .specs import Spec as Spec
    from .specs import check as check
    from .specs import load_spec as load_spec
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
