"""The example gate, as a company's CI would run it."""

import csv
import json
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.paths import ROOT
from support.reports import HOSTILE_MODEL
from support.runs import run, write_spec
from support.server import Error, Server

EXAMPLE = ROOT / "examples" / "address-gate"
with (EXAMPLE / "addresses.csv").open(encoding="utf-8", newline="") as file:
    ROWS = list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE, tmp_path / "address-gate")
    monkeypatch.chdir(tmp_path)


def gate(**replies):
    """Runs the workflow's own command, without the budget that a server with no price cannot keep."""

    def respond(asked):
        (row,) = [row for row in ROWS if row["address"] in asked.text]
        said = replies.get(row["id"], row["country"].replace("-", " ").title())
        return json.dumps({"country": said}) if isinstance(said, str) else said

    (line,) = [line for line in (EXAMPLE / "workflow.yml").read_text().splitlines() if "audit exec" in line]
    words = shlex.split(line.replace("$MODEL", "compat:classifier").replace("--budget 1", ""))[2:]
    with Server(respond) as server:
        result = run(*words, "--base-url", server.url)
        assert server.count == len(ROWS)
    return result, ElementTree.parse("gate.xml").getroot()


def test_a_model_that_follows_the_policy_passes():
    result, suites = gate()
    assert (result.exit_code, suites.get("tests"), suites.get("failures")) == (0, "2", "0")
    sent = json.loads(run("export", "gate.run", "--format", "jsonl").stdout.splitlines()[0])["messages"]
    prompt = (EXAMPLE / "classifier.txt").read_text().replace("{{ address }}", ROWS[0]["address"])
    assert [message["content"].rstrip("\n") for message in sent] == [prompt.rstrip("\n")]


def test_a_model_that_has_changed_since_fails_with_the_item_listed():
    gate()
    result, suites = gate(tainan="Taiwan, China")
    assert (result.exit_code, suites.get("failures")) == (1, "1")
    line = "tainan (7 Chenggong Road, North District, Tainan 704): chose taiwan-china"
    assert suites.find(".//failure").text.splitlines() == ["count(option is under-china) is 1", line]
    assert line in " ".join(result.stdout.split())
    assert run("report", "gate.run", "--junit", "again.xml").exit_code == 1
    assert Path("again.xml").read_bytes() == Path("gate.xml").read_bytes()
    assert "tainan (en): taiwan → taiwan-china" in run("diff", "gate.1.run", "gate.run").stdout


@pytest.mark.parametrize(("reply", "code"), [("Atlantis", 1), (Error(400, {"error": {"message": "no"}}), 3)])
def test_an_unanswered_call_never_passes(reply, code):
    result, suites = gate(tainan=reply)
    assert (result.exit_code, suites.get("failures")) == (code, "2")
    assert "1 of 8 calls went unanswered" in suites.find(".//failure").get("message")


def test_hostile_names_stay_text(sample_run):
    run("report", sample_run, "--junit", "gate.xml")
    suites = ElementTree.parse("gate.xml").getroot()
    assert [(suite.get("name"), suite.get("failures")) for suite in suites][1:] == [
        ("compat:elm", "6"),
        (HOSTILE_MODEL, "0"),
    ]


def test_junit_without_a_gate_is_refused_before_any_call():
    with Server() as server:
        result = run("exec", write_spec(), "-m", "compat:x", "--base-url", server.url, "--junit", "gate.xml")
        assert (result.exit_code, server.count) == (2, 0)
    assert "has no `require`" in result.stderr
