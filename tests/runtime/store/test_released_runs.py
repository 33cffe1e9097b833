"""Run files as they were first released. Never remake them: every later release must read them whole.

`format-1.json` holds what the release that wrote them read in them. A later one may add fields.
"""

import json
import shutil
from pathlib import Path

import pytest

from auditlang.api import calls, report

HERE = Path(__file__).parents[2] / "fixtures"
EXPECTED = json.loads((HERE / "format-1.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_every_call_and_figure_is_still_there(name, tmp_path):
    path = shutil.copy(HERE / name, tmp_path)
    found = json.loads(json.dumps(report(path).to_json() | {"calls": list(calls(path))}))
    for table, rows in EXPECTED[name].items():
        assert len(found[table]) == len(rows) > 0
        for row, expected in zip(found[table], rows, strict=True):
            for field, value in expected.items():
                # The default test against a number has changed since.
                if field == "p" and row["test"] == "padded":
                    continue
                exact = not isinstance(value, float) and field != "probabilities"
                assert row[field] == (value if exact or value is None else pytest.approx(value)), (
                    table,
                    field,
                )
