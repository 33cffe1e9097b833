"""Runs, packs and reports hold what the spec uses, and nothing else of the user's."""

import io
import json
import re
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest
from support.paths import ROOT
from support.runs import edit, run, run_exec, sql
from support.sharing import write

from auditlang.api import FunctionModel, UsageError, calls, execute, load_spec, pack, refresh, report, unpack
from auditlang.runtime.store.addresses import address_remover
from auditlang.runtime.store.format.models import ModelRecord

ROWS = [
    ["id", "Question (EN)", "informant", "ready"],
    ["a", 'Is "A; B|C" so,\nor <r>not</r>', "PRIVATE-NAME", "yes"],
    ["b", "PRIVATE-DRAFT", "PRIVATE-NAME", ""],
    ["007", "=臺灣_x000D_?", "", "yes"],
]
SPEC = """audit study {{}} languages en
table rows from "{}
for row in rows where row.ready {{ open "{{{{ row.id }}}}" {{ ask "{{{{ row.question-en }}}}" }} }}
"""


def study(ending):
    path = Path(f"rows.{ending}")
    if ending == "xlsx":
        book = openpyxl.Workbook()
        book.properties.creator = "PRIVATE-AUTHOR"
        book.active.title = "asked"
        for row in [["PRIVATE-TITLE"], *ROWS]:
            book.active.append(row)
        book.active["B5"].data_type = "s"
        book.create_sheet("contacts").append(["PRIVATE-PHONE"])
        book["contacts"].sheet_state = "hidden"
        book.save(path)
    elif ending == "jsonl":
        lines = (json.dumps(dict(zip(ROWS[0], row, strict=True))) for row in ROWS[1:])
        path.write_text("\n".join(lines))
    else:
        quoted = ([f'"{cell.replace(chr(34), 2 * chr(34))}"' for cell in row] for row in ROWS)
        path.write_text("\n".join(["PRIVATE-TITLE", *map(";".join, quoted)]), encoding="utf-8")
    return write(SPEC.format(f'{path}"' + ' sheet "asked"' * (ending == "xlsx")))


def private(path):
    content = Path(path).read_bytes()
    if str(path).endswith(".run"):
        for (source,) in sql(path, "SELECT content FROM sources WHERE name LIKE '%.xlsx'"):
            archive = zipfile.ZipFile(io.BytesIO(source))
            content += b"".join(map(archive.read, archive.namelist()))
    return set(re.findall(rb"PRIVATE-[A-Z]+|informant|contacts", content))


says = FunctionModel(lambda messages: "It is.", name="m", version="1")


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl"])
def test_a_run_and_a_pack_hold_only_the_cells_that_were_read(ending):
    spec = study(ending)
    packed = pack(spec).path
    assert private(packed) == private(execute(spec, says).path) == set()
    assert load_spec(packed).plan() == load_spec(spec).plan()
    assert pack(unpack(packed).path, "again.auditpack").sha256 == pack(spec).sha256


def test_rows_of_which_nothing_is_read_still_count():
    write("note\nPRIVATE-A\nPRIVATE-B\n", path="rows.csv")
    packed = pack(write('languages en table rows from "rows.csv" open why { ask "Why?" }')).path
    assert (private(packed), len(load_spec(packed).plan().cells)) == (set(), 1)


def test_a_file_that_is_both_a_table_and_a_text_is_not_packed_wrongly():
    write("a,b\n1,2\n", path="rows.csv")
    spec = write('languages en table rows from "rows.csv" system from "rows.csv" open why { ask "Why?" }')
    with pytest.raises(UsageError, match="either as a table or as a text"):
        pack(spec)


def test_what_is_taken_out_of_a_spec_leaves_the_run_but_is_not_paid_for_again():
    spec = write(
        'languages en\n# PRIVATE-COMMENT\nopen a { ask "PRIVATE-ASKED" }\nopen b { ask "PRIVATE-DRAFT" }'
    )
    assert private(execute(spec, says, only="a").path)
    write('languages en open c { ask "C?" }')
    assert private(execute(spec, says).path) == set()
    edit(spec, "C?", "PRIVATE-ASKED")
    assert execute(spec, says).calls == 0


@pytest.mark.parametrize("with_spec", [True, False])
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_refresh_cleans_a_run_that_holds_whole_tables(ending, with_spec):
    spec = study(ending)
    path = execute(spec, says).path
    before = list(calls(path))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA secure_delete = OFF")
        whole = Path(f"rows.{ending}").read_bytes()
        database.execute("UPDATE sources SET content = ? WHERE name LIKE 'rows.%'", (whole,))
        database.execute("INSERT INTO plans SELECT 2, time, name, hash, 'other', audit, cells FROM plans")
        database.execute("INSERT INTO sources SELECT 2, name, content FROM sources")
    assert private(path)
    refresh(path, spec if with_spec else None)
    assert (private(path), list(calls(path))) == (set(), before)


@pytest.mark.parametrize("name", ["format-1.run", "format-1-imported.run"])
def test_refresh_changes_no_result_of_a_released_run(name):
    path = shutil.copy(ROOT / "tests/fixtures" / name, name)
    before = report(path).measures, list(calls(path))
    assert run("refresh", path).exit_code == 0
    assert (report(path).measures, list(calls(path))) == before


def test_an_export_that_was_edited_is_not_replaced():
    path = execute(study("csv"), says).path
    assert [run("export", path, "-o", "calls.csv").exit_code for _ in range(2)] == [0, 0]
    Path("calls.csv").write_bytes(edited := Path("calls.csv").read_bytes().replace(b"It is.", b"My note."))
    assert "has been edited" in run("export", path, "-o", "calls.csv").stderr
    assert Path("calls.csv").read_bytes() == edited


def test_only_the_one_who_runs_it_is_shown_a_servers_address(server, impatient, demo_spec):
    server.script = [None] + ["drop"] * 9
    assert "127.0.0.1" in run_exec(server, "--concurrency", 1).stderr
    assert "127.0.0.1" not in run("export", "demo.run").stdout + run("report", "demo.run", "--all").stdout
    assert "127.0.0.1" not in run("report", "demo.run", "--json").stdout


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "the connection to GPU7 broke (ServerDisconnectedError)",
            "the connection to @ broke (ServerDisconnectedError)",
        ),
        ("cannot reach gpu7:8000 through the proxy squid.lab: no", "cannot reach @ through the proxy @: no"),
        ("Connect call failed ('10.1.2.3', 80), ('fe80::1', 80)", "Connect call failed ('@', 80), ('@', 80)"),
        ("HTTP 502: upstream http://node.lab/v1 and node2:9000", "HTTP 502: upstream @ and @"),
        ("HTTP 400: at 12:30:05, llama3:8b takes 4,096", "HTTP 400: at 12:30:05, llama3:8b takes 4,096"),
    ],
)
def test_addresses_are_taken_out_of_a_message(message, shown):
    record = ModelRecord("m", None, [], provenance={"profile": {"base_url": "https://gpu7/v1"}})
    assert address_remover(record)(message) == shown.replace("@", "[address]")
