"""Store answers that were recorded elsewhere. They never stand in for a request."""

from pathlib import Path

from ...base.columns import Groups
from ..run import Run
from .format.imported import encode_extras, encode_imported, extras_key
from .format.models import ModelRecord
from .plan_writer import imported_bindings
from .writer import RunWriter, write_run

_MOST_ENCODED = 20_000


def import_answers(path: Path, run: Run) -> None:
    with write_run(path, run.plan.audit.name) as writer:
        writer.plan.set_plan(run.plan, run.sources)
        _add(writer, run)
        if run.codings:
            writer.change_codings(run.codings)


def _add(writer: RunWriter, run: Run) -> None:
    """A cell for which a model has no call is left as it was."""
    bindings, calls = imported_bindings(run.plan), run.calls
    earlier = writer.plan.models()
    doubted = {record.name for record in earlier if record.unverified}
    for at, model in enumerate(run.models):
        called = calls.repeats[at].nonzero()[0]
        # Text takes many times the memory of columns, so only some calls are encoded at once.
        for part in Groups(calls.starts[at, called] // _MOST_ENCODED).members():
            cells = called[part]
            answers, lengths = calls.answers[calls.rows(at, cells)[0]], calls.repeats[at, cells].tolist()
            keys = [bindings[cell][0] for cell in cells]
            texts = [*encode_imported(answers, lengths), *encode_extras(answers, lengths)]
            rows = [(model.name, *row) for row in zip([*keys, *map(extras_key, keys)], texts, strict=True)]
            writer.database.executemany(
                "INSERT OR REPLACE INTO imported VALUES (?, ?, ?)", sorted(row for row in rows if row[2])
            )
            if earlier:
                writer.database.executemany(
                    "DELETE FROM imported WHERE model = ? AND key = ?",
                    (row[:2] for row in rows if not row[2]),
                )
        unverified = model.unverified or model.name in doubted
        writer.plan.add_model(
            ModelRecord(model.name, None, bindings, model.reference, unverified, model.provenance)
        )
