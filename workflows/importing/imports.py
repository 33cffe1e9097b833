"""Bring in answers and item banks that were made elsewhere. An import is written whole or not at all."""

import hashlib
import os
import shutil
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, get_args

from ...base.arguments import Paths, paths_of
from ...base.errors import UsageError
from ...base.words import counted, listed
from ...base.writing import drafted
from ...runtime.store.importing import import_answers
from ..specs import Spec, load_spec
from . import ko, tang
from .account import Imported
from .ledger import Ledger
from .rows import NumberedRow, as_row, read_records
from .table import Columns, read_table
from .tools.logs import TOOLS, Logs

ImportFormat = Literal[
    "table", "inspect", "lm-eval", "promptfoo", "tang-log", "ko-log", "tang-items", "ko-items"
]

_STUDIES = {"tang": ("tang-2026", tang), "ko": ("ko-2026", ko)}


def import_files(
    format: ImportFormat,
    files: Paths,
    output: str | Path,
    *,
    spec: str | Path | Spec | None = None,
    columns: Mapping[str, str] | None = None,
    values: Mapping[str, str] | None = None,
    rename: Mapping[str, str] | None = None,
    counts: bool = False,
    sheet: str | None = None,
    metric: str | None = None,
    skip_unmatched: bool = False,
) -> Imported:
    """Write a new run file from recorded answers, or a new spec from an item bank.

    `spec` is what the answers are attached to: for a study's logs, by default the bundled one. A row that
    has no place in it stops the import, unless `skip_unmatched`. For a `table`, `columns` names a field's
    column, `values` gives a field one value throughout, `rename` turns the table's names into the spec's,
    and `counts` says that each row counts calls in a column for each option.
    `sheet` names one of a workbook's sheets.

    For another tool's logs, `metric` names the score to take, by default the first. Without `spec`, one is
    written beside the run.
    """
    if format not in get_args(ImportFormat):
        raise UsageError(
            f"there is no format `{format}`", f"The formats are {listed(get_args(ImportFormat))}."
        )
    mapping = Columns(columns or {}, values or {}, rename or {}, counts)
    if metric is not None and format not in TOOLS:
        raise UsageError(f"{format} has no metrics", f"--metric is for {listed(TOOLS)}.")
    if format != "table" and mapping != Columns() and (format not in TOOLS or columns or counts):
        raise UsageError(
            f"{format} has fixed fields", "--column, --set, --rename and --counts are for a table."
        )
    bundled, study = _STUDIES.get(format.partition("-")[0], (None, None))
    is_bank, output = format.endswith("-items"), Path(output)
    if is_bank and spec is not None:
        raise UsageError(f"{format} writes a spec, and reads none", "Leave out --spec.")
    if (spec := spec or bundled) is None and format not in TOOLS:
        raise UsageError("a table's answers need a spec to belong to", "Name it with --spec.")
    if (output.suffix == ".audit") != is_bank:
        kind, suffix = ("a spec", ".audit") if is_bank else ("a run file", ".run")
        raise UsageError(f"{format} writes {kind}", f"Give -o a name that ends in {suffix}.")
    paths = {os.path.realpath(path): path for path in paths_of(files)}.values()
    if not paths:
        raise UsageError("no file was given")

    with ExitStack() as stack:
        draft, account = stack.enter_context(_new_file(output)), Imported(str(output))
        logs = Logs(format, list(paths), metric) if format in TOOLS else None
        if spec is None:
            assert logs is not None
            spec = _starting_spec(logs, output, draft.parent, stack)
            account.notes.append(f"Wrote {output.with_suffix('.audit')} too: a spec to start from.")
        loaded = load_spec(spec)
        rows = {path: _counted(read_records(path, sheet), account) for path in paths}
        if study and is_bank:
            every = [as_row(path, record) for path, records in rows.items() for record in records]
            study.write_bank(every, draft, loaded.audit, account)
            _check_matched(account, skip_unmatched)
            return account
        if study:
            ledger = study.read_logs(rows, loaded.plan(), account)
        elif logs:
            logs.add_to(ledger := Ledger(loaded.plan(), account), mapping)
        else:
            ledger = Ledger(loaded.plan(), account)
            for path, records in rows.items():
                read_table(path, records, ledger, mapping)
        _check_matched(account, skip_unmatched)
        run = ledger.run(loaded.sources)
        origin = {"format": format, "files": [{"name": path.name, "sha256": _hash(path)} for path in paths]}
        for model in run.models:
            model.provenance["imported"] = origin | {
                "rows": account.rows,
                "unmatched": len(account.unmatched),
            }
        import_answers(draft, run)
        return account


def _starting_spec(logs: Logs, output: Path, folder: Path, stack: ExitStack) -> Spec:
    """Write a spec and its table into `folder`. They are copied beside the output once all has gone well."""
    names = f"{output.stem}.audit", f"{output.stem}-items.jsonl"
    if os.path.lexists(taken := output.with_name(names[0])):
        raise UsageError(f"{taken} exists already", "Give it with --spec, or name another run with -o.")
    drafts = [stack.enter_context(_new_file(output.with_name(name))) for name in names]
    spec = logs.write_spec(folder / names[0], folder / names[1])
    for draft in drafts:
        shutil.copyfile(folder / draft.name, draft)
    return spec


def _counted(records: Iterable[NumberedRow], account: Imported) -> Iterator[NumberedRow]:
    for record in records:
        account.rows += 1
        yield record


def _check_matched(account: Imported, skip_unmatched: bool) -> None:
    if not account.imported or (account.unmatched and not skip_unmatched):
        heading = f"{len(account.unmatched):,} of {counted(account.rows, 'row')} had no place in the spec:"
        advice = ", or leave them out with --skip-unmatched" if account.imported else ""
        raise UsageError(
            "\n".join([heading, *account.unmatched_lines()]), f"Nothing was written. Fix the names{advice}."
        )


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _new_file(path: Path) -> Generator[Path]:
    """Yield a draft, which becomes `path` once all has gone well."""
    taken = UsageError(f"{path} exists already", "An import never overwrites. Name a new file with -o.")
    if os.path.lexists(path):
        raise taken
    try:
        with drafted(path) as draft:
            yield draft
            path.touch(exist_ok=False)  # Another program may have taken the name meanwhile.
    except FileExistsError:
        raise taken from None
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}", "Name another file with -o.") from None
