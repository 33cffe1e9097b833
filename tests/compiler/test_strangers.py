"""A spec from a stranger reads only its own folder, stays within limits, and never causes a traceback."""

import importlib
import os
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.paths import ROOT
from support.specs import specs

from auditlang.workflows.specs import check

OPEN = 'open o { ask "Why?" }\n'
READERS = ['table t from "{}"', 'use "{}"', 'system from "{}"', 'table t {{ columns a row from "{}" }}']
BENCHMARKS = ROOT / "benchmarks"


@pytest.mark.parametrize("reader", READERS)
def test_no_file_outside_the_folder_or_hidden_in_it_is_read(checked, write, tmp_path, reader):
    secret = tmp_path / "secret.csv"
    secret.write_text("a\nhunter2")
    write("", {".env.csv": "a\nhunter2", ".git/c.csv": "a\nhunter2"})
    Path("link.csv").symlink_to(secret)
    Path("up").symlink_to(tmp_path)
    Path("shy.csv").symlink_to(".env.csv")
    Path("circle.csv").symlink_to("circle.csv")
    os.mkfifo("pipe.csv")
    outside = [
        secret,
        "../secret.csv",
        "a/../../secret.csv",
        "..\\\\secret.csv",
        ".env.csv",
        ".git/c.csv",
        "std:x.csv",
    ]
    linked = ["link.csv", "up/secret.csv", "shy.csv", "circle.csv", "pipe.csv", "x" * 5000 + ".csv"]

    for paths, code in [(outside, "outside-project"), (linked, "unreadable-file")]:
        for path in paths:
            found = checked(OPEN + reader.format(path))
            assert [diagnostic.code for diagnostic in found.diagnostics] == [code], path
            assert "hunter2" not in str(found)


def test_a_link_within_the_folder_is_followed(plan, write):
    write("", {"data/q.txt": "Why?"})
    Path("q.txt").symlink_to("data/q.txt")
    assert plan('open o { ask from "q.txt" }').cells[0].prompt.question == "Why?"


@pytest.mark.parametrize("text", ["{{ ''.__class__ }}", "{% for a in b %}", "{{ 9 ** 9 }}", "{{ lipsum() }}"])
def test_a_template_runs_no_code(codes, text):
    assert codes(f'open o {{ ask "{text}" }}') == ["bad-placeholder"]


def test_a_message_cannot_drive_the_terminal(checked):
    assert not re.search("[\x1b\u202e]", str(checked(OPEN + 'use "\x1b[2J\u202e"')))


def limit_cases():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(BENCHMARKS)
        return importlib.import_module("compile_limits")


@pytest.mark.parametrize("name", limit_cases().CASES)
def test_a_spec_past_a_limit_is_refused(name, tmp_path):
    """benchmarks/compile_limits.py measures how fast, on the same cases."""
    errors = [
        one for one in check(limit_cases().write(name, tmp_path)).diagnostics if one.severity == "error"
    ]
    assert len(errors) == 1
    assert re.search("limit|nested|too large|not a JSON", f"{errors[0].code} {errors[0].message}")


PIECES = re.compile(r'"[^"\n]*"|[\w.%-]+|\s+|.')
ODDITIES = [
    *'{}(),"+-/“，\x00',
    '""',
    '"{{ p }}"',
    '"{{ question }}"',
    "0",
    "-1",
    "9" * 400,
    "not",
    "all",
    "base",
    "\n",
]


def kind(piece):
    return "text" if piece[0] == '"' else "number" if piece[-1].isdigit() else piece[0].isalpha()


@settings(
    max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(text=specs(), random=st.randoms(use_true_random=True))
def test_a_mutated_spec_gives_diagnostics_and_no_traceback(checked, text, random):
    """Most changes keep the syntax, so that they reach the later stages."""
    pieces = PIECES.findall(text)
    solid = [at for at, piece in enumerate(pieces) if piece.strip()]
    for _ in range(12):
        mutated = list(pieces)
        at = random.choice(solid)
        alike = [piece for piece in (*pieces, *ODDITIES) if kind(piece) == kind(pieces[at])]
        mutated[at] = random.choice(random.choice([alike, alike, alike, ODDITIES]))
        lines = "".join(mutated).split("\n")
        line = random.choice([line for line in lines if line.count("{") == line.count("}")])
        if random.random() < 0.4:
            lines.remove(line)
        if random.random() < 0.3:
            lines.insert(random.randrange(len(lines)), line)

        found = checked("", {"spec.audit": "\n".join(lines)})

        assert bool(str(found)) == bool(found.records())
        assert all(
            record["line"] <= len(lines) or record["file"] != "spec.audit" for record in found.records()
        )


@settings(
    max_examples=150, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(
    suffix=st.sampled_from(["csv", "jsonl", "xlsx"]),
    parts=st.lists(
        st.sampled_from([*'ab,;\t"\n\r{}[]:1 \ufeff', '{"a":', '"\\ud800"', "null", "NaN", "a,b\n"])
    ),
)
def test_any_table_gives_a_plan_or_diagnostics(checked, suffix, parts):
    spec = f'table t from "t.{suffix}"\nfor r in t {{ open "{{{{ r.a }}}}" {{ ask "{{{{ r.a }}}}?" }} }}'
    found = checked(spec, {f"t.{suffix}": "".join(parts)})
    assert found.ok or "error[" in str(found)
