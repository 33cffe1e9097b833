import hashlib
import json
import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest
from support.paths import ROOT
from support.runs import run, run_exec
from support.sharing import STUDY, write

from auditlang.api import AuditError, UsageError, check, load_spec, pack, unpack
from auditlang.base import scripts
from auditlang.compiler.identity import plan_hash
from auditlang.workflows import folders as files
from auditlang.workflows.sharing import archives, packs

CHINESE = """languages zh-TW, zh-CN from zh-TW by opencc("t2s")
use std.controls
table rows from "data/問題.csv"
for row in rows { open "{{ row.id }}" { ask "{{ row.ask }}" } }
"""


@pytest.fixture
def packed():
    write("id,ask.zh-TW\nwhy,為什麼？\n", path="bench/data/問題.csv")
    write("A licence.", path="bench/LICENSE")
    write("private", path="bench/notes.txt")
    return pack(write(CHINESE, path="bench/bench.audit")).path


def rewrite(path, edit, rehash=False, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(entries.pop("pack.json"))
    edit(entries, manifest)
    if rehash:
        manifest["files"] = {name: hashlib.sha256(data).hexdigest() for name, data in entries.items()}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in {"pack.json": json.dumps(manifest), **entries}.items():
            archive.writestr(name, data)


def test_a_pack_holds_what_the_spec_reads_and_its_licence_and_nothing_else(packed):
    names = zipfile.ZipFile(packed).namelist()
    assert [name for name in names if not name.startswith("std/")] == [
        "pack.json",
        "source/LICENSE",
        "source/bench.audit",
        "source/data/問題.csv",
    ]
    assert {"std/answers.audit", "std/controls.audit"} < set(names)


def test_the_same_source_gives_the_same_bytes(packed):
    shutil.copytree("bench", "elsewhere/copy")
    os.utime("elsewhere/copy/bench.audit", (0, 0))
    Path("elsewhere/copy/LICENSE").chmod(0o700)
    again = [pack("elsewhere/copy/bench.audit", "a.auditpack"), pack(packed, "b.auditpack")]
    assert {made.sha256 for made in again} == {hashlib.sha256(packed.read_bytes()).hexdigest()}


def test_every_command_takes_a_pack(server):
    made = json.loads(run("pack", write(), "--json").stdout)
    Path("study.audit").unlink()
    assert (made["path"], made["about"]["citation"]) == ("study-1.0.0.auditpack", "Cite me.")
    path = Path(made["path"]).rename("download")
    assert [run(command, path).exit_code for command in ("check", "verify")] == [0, 0]
    assert json.loads(run("compile", path, "--json").stdout)["plan_hash"] == made["plan_hash"]
    spec = json.loads(run_exec(server, "--json", spec=str(path)).stdout)["spec"]
    assert (spec["plan_hash"], spec["analysis_hash"]) == (made["plan_hash"], made["analysis_hash"])
    assert run("refresh", "study.run", path).exit_code == 0


def test_a_bundled_spec_packs_and_unpacks():
    made = pack("quickstart")
    assert (
        plan_hash(load_spec(unpack(made.path).path).plan())
        == made.plan_hash
        == plan_hash(load_spec("quickstart").plan())
    )


def test_a_pack_of_format_1_opens_as_it_did():
    plan = load_spec(ROOT / "tests" / "fixtures" / "format-1.auditpack").plan()
    assert (len(plan.cells), plan_hash(plan)) == (72, "20117c175400565658818ab9f5aa87e7")


def test_a_pack_of_format_1_keeps_cells_that_are_now_refused_or_converted():
    """It has `Pro` among `pro`, dashes, errors, a `where` that passed over `Yes`, and unconverted Chinese."""
    path = ROOT / "tests" / "fixtures" / "format-1-cells.auditpack"
    spec = load_spec(path)
    assert list(spec.audit.items) == ["a", "b", "d", "e", "plain"]
    assert spec.diagnostics[0].code == "stored-plan"
    assert not check(unpack(path, "opened").path).ok
    assert load_spec(pack(path, "again.auditpack").path).plan() == spec.plan()


def test_a_later_standard_library_changes_nothing_in_a_pack(packed, monkeypatch):
    before = load_spec(packed).plan()
    later = shutil.copytree(files._ROOTS["std:"], Path("later"))
    (later / "controls.audit").write_text('open other { ask "Other?" }')
    monkeypatch.setitem(files._ROOTS, "std:", later)
    assert load_spec("bench").plan() != before == load_spec(packed).plan()


def test_a_pack_that_another_opencc_does_not_reproduce_says_so(packed, monkeypatch):
    rewrite(packed, lambda _, manifest: manifest["made_with"].update(opencc="1.0.0"))
    assert check(packed).ok
    convert = scripts.converter
    monkeypatch.setattr(
        scripts, "converter", lambda name: lambda text: convert(name)(text).replace("为", "因")
    )
    result = run("compile", packed)
    assert result.exit_code == 1
    assert "is not reproduced here: its plan_hash was" in result.output
    assert "opencc 1.0.0" in result.output
    assert unpack(packed, "opened").path.is_file()


def put(name, data=b"x"):
    return lambda entries, _: entries.update({name: data})


def said(**fields):
    return lambda _, manifest: manifest.update(fields)


@pytest.mark.parametrize(
    ("edit", "rehash", "message"),
    [
        (put("source/LICENSE"), False, "`source/LICENSE` is not as it was packed"),
        (put("source/more.txt"), False, "has been changed"),
        (lambda entries, _: entries.pop("std/controls.audit"), False, "has been changed"),
        (put("source/data/問題.csv", b"id,ask\nwhy,Why?"), True, "do not give the plan_hash"),
        (put("std/framings.audit", b""), True, "standard library cannot be used"),
        (put("std/refusals.audit", b'signal refusal in zh = matches("(?=x)")'), True, "bad-pattern"),
        (said(about={"license": "Mine"}), False, "do not give the about"),
        (said(analysis_hash="0"), False, "do not give the analysis_hash"),
        (said(format=3), False, "Upgrade"),
        (said(format=None), False, "cannot be read"),
        (said(files=[]), False, "no usable `files`"),
        (said(main="source/none.audit"), False, "missing or out of place"),
        (put("stray.txt"), True, "missing or out of place"),
        (put("source/license"), True, "two files would be called"),
        (
            lambda entries, _: entries.update({f"source/{n}": b"" for n in range(archives.MOST_FILES)}),
            True,
            "the limit of",
        ),
    ],
)
def test_a_changed_or_malformed_pack_is_refused(packed, edit, rehash, message):
    rewrite(packed, edit, rehash)
    with pytest.raises(AuditError, match=message):
        load_spec(packed)


def test_a_compressed_cut_or_oversized_pack_is_refused(packed):
    whole = packed.read_bytes()
    rewrite(packed, put("source/zeros", bytes(1_000_000)), True, zipfile.ZIP_DEFLATED)
    assert "zipped again" in run("check", packed).output
    for content in (b"", whole[:-1], b"<html>Not found</html>"):
        packed.write_bytes(content)
        assert "cut short, or no ZIP file" in run("check", packed).output
    os.truncate(packed, packs.MOST_BYTES + 1)
    assert "over the limit" in run("check", packed).output


def test_no_damaged_byte_crashes_or_changes_a_file(packed):
    whole, chance = packed.read_bytes(), random.Random(0)
    entries, refused = packs.read_pack("", whole).entries, 0
    for at in [*range(40), *range(len(whole) - 480, len(whole)), *chance.sample(range(len(whole)), 100)]:
        damaged = bytearray(whole)
        damaged[at] ^= chance.randrange(1, 256)
        try:
            assert packs.read_pack("", bytes(damaged)).entries == entries
        except AuditError:
            refused += 1
    assert refused > 300


@pytest.mark.parametrize(
    "name",
    [
        "../out",
        "source/../../out",
        "/out",
        "source/..\\..\\out",
        "C:/out",
        "source/.git/config",
        "source/nul",
    ],
)
def test_unpacking_stays_inside_its_folder(packed, name):
    rewrite(packed, put(name), rehash=True)
    with pytest.raises(AuditError, match="is no file name"):
        unpack(packed, "deep/er")
    assert not Path("deep").exists()


def test_nothing_is_written_over(packed):
    assert run("unpack", packed, "-o", "bench").exit_code == 2
    Path("link").symlink_to("nowhere")
    assert run("unpack", packed, "-o", "link").exit_code == 2
    assert not Path("nowhere").exists()
    whole = packed.read_bytes()
    assert pack("bench").path == packed
    for output in (packed, "bench/notes.txt", "study.audit"):
        with pytest.raises(UsageError):
            pack(write(), output)
    assert (packed.read_bytes(), Path("study.audit").read_text()) == (whole, STUDY)
