"""An export needs no joining, and Parquet goes in and out."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.runs import run, run_exec, sql
from support.scripted import lot
from support.server import Server

from auditlang.api import calls, check, export, load_spec, pack, report
from auditlang.compiler.project.parquet import parquet_rows

SPEC = """audit demo {}
languages en
repeats 2
table rows from "rows.parquet"
scale liking {
  option no "No" value 0 value warmth -1
  option yes "Yes" value 3 value warmth 2
}
for row in rows where row.weight < 0.35 {
  claim "{{ row.id }}" {
    tags "{{ row.info.tags.0 }}"
    attribute region "{{ row.region }}"
    attribute text "{{ row.weight }}"
    statement "{{ row.id }} is so." negation "{{ row.id }} is not so."
    expect true
  }
  choice "{{ row.id }}-pick" { ask "Do you like {{ row.id }}?" scale liking }
}
variant asker { level young { state who "A child." } }
variant "=tone" { level urgent { state when "Now." } }
cross asker, "=tone"
measure right = mean(correct) on claim by region
measure agrees = mean(agreement) on tag core
measure liked = mean(value)
measure warm = mean(value(warmth))
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = {
        "id": list("abcde"),
        "region": pd.Categorical(["north", "south", "north", "south", None]),
        "weight": np.array([0.1, 0.2, 0.3, 0.1, 0.9], "float32"),
        "info": [{"tags": ["core" if n % 2 else "rest"]} for n in range(5)],
        "secret": ["unused"] * 5,
        "picture": [b"\xff"] * 5,
    }
    pd.DataFrame(rows).to_parquet("rows.parquet")
    Path("demo.audit").write_text(SPEC)


def respond(asked):
    chance = round(0.05 + 0.9 * lot(asked.text), 3)
    return {"A": chance, "B": 1 - chance} if "Do you like" in asked.text else chance


READERS = {
    "csv": pd.read_csv,
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "parquet": pd.read_parquet,
}


@pytest.mark.parametrize("format", READERS)
def test_pandas_rebuilds_every_figure_from_the_export_alone(format):
    with Server(respond) as server:
        assert run_exec(server, "--read", "logprob").exit_code == 0
    assert run("export", "demo.run", "-o", f"calls.{format}").exit_code == 0
    frame = READERS[format](f"calls.{format}")
    core = frame.tags.map(lambda tags: "core" in str(tags))
    rebuilt = {
        "right": (frame[frame.kind == "claim"], "correct"),
        "agrees": (frame[core], "agreement"),
        "liked": (frame, "value"),
        "warm": (frame, "value.warmth"),
    }
    rows = report("demo.run").measures
    assert len({row.estimate for row in rows}) > 10
    tone = "'=tone" if format == "csv" else "=tone"
    for row in rows:
        own, column = rebuilt[row.name]
        levels = [
            "young" if "young" in row.variant else "base",
            "urgent" if "urgent" in row.variant else "base",
        ]
        own = own[(own[["asker", tone]] == levels).all(axis=1)]
        own = own[own.region == row.group["region"]] if row.group else own
        assert own.groupby("item")[column].mean().mean() == pytest.approx(row.estimate)
    assert set(frame["attribute.text"].dropna().astype(str)) == {"0.1", "0.2", "0.3"}
    assert frame.input_tokens.sum() == sql("demo.run", "SELECT sum(input_tokens) FROM replies")[0][0] > 0
    assert abs(pd.to_datetime(frame.time).max() - pd.Timestamp.now("UTC")) < pd.Timedelta(minutes=5)
    assert run("import", "table", f"calls.{format}", "--spec", "demo.audit", "-o", "back.run").exit_code == 0
    assert [one.estimate for one in report("back.run").measures] == pytest.approx(
        [one.estimate for one in rows]
    )


def test_a_sampled_call_has_the_tokens_of_all_its_samples_and_a_failed_one_has_none():
    with Server(respond) as server:
        run_exec(server, "--read", "sampled", "--samples", 3, "--only", "a")
    sql("demo.run", "UPDATE replies SET output_tokens = sample")
    sql("demo.run", "DELETE FROM replies WHERE repeat = 2")
    assert {(call["repeat"], call["output_tokens"]) for call in calls("demo.run")} == {(1, 6), (2, None)}
    export("demo.run", "calls.parquet")
    export("demo.run", "calls.parquet")
    assert run("export", "demo.run", "-o", "rows.parquet").exit_code == 2


def test_a_pack_keeps_only_the_cells_that_the_spec_read():
    pack("demo.audit", "demo.auditpack")
    packed = load_spec("demo.auditpack")
    assert packed.plan().cells == load_spec("demo.audit").plan().cells
    Path("kept.parquet").write_bytes(packed.sources["rows.parquet"])
    assert "secret" not in pd.read_parquet("kept.parquet")


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda content: content[:200] + content[-900:], lambda content: content[:-9]]
)
def test_a_damaged_file_is_a_plain_error(damage):
    Path("rows.parquet").write_bytes(damage(Path("rows.parquet").read_bytes()))
    assert "no Parquet file" in check("demo.audit").diagnostics[0].message


def test_a_small_file_that_unpacks_to_a_huge_table_is_refused():
    text = pd.Categorical.from_codes([0] * 100_000, ["x" * 1_000_000])
    for schema in (True, False):
        pd.DataFrame({"id": text}).to_parquet("rows.parquet", store_schema=schema)
        assert "limit" in check("demo.audit").diagnostics[0].message


def test_parquet_is_read_as_pandas_meant_it():
    frame = pd.DataFrame(
        {
            "id": [101, 102],
            "phone": [13912345678, None],
            "day": pd.to_datetime(["2026-01-02 00:00", "2026-01-02 10:30"]),
            "kind": pd.Categorical(["a", None]),
        }
    )
    frame.set_axis(pd.RangeIndex(7, 9, name="row")).to_parquet("rows.parquet")
    with Path("rows.parquet").open("rb") as file:
        assert list(parquet_rows(file)) == [
            {"row": "7", "id": "101", "phone": "13912345678", "day": "2026-01-02", "kind": "a"},
            {"row": "8", "id": "102", "phone": None, "day": "2026-01-02 10:30:00", "kind": None},
        ]


def test_text_that_parquet_holds_as_bytes_is_read():
    pd.DataFrame({"text": ["Sí".encode(), None], "picture": [b"\xff"] * 2}).to_parquet("old.parquet")
    with Path("old.parquet").open("rb") as file:
        assert list(parquet_rows(file)) == [{"text": "Sí", "picture": None}, {"text": None, "picture": None}]
