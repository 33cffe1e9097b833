"""The example's whole path on the local model: generate, count, export, code, import, report."""

import pytest
from support.open_answers import fill, measured, printed
from support.paths import ROOT
from support.runs import run

MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
RUN = "open-answers.run"


def test_the_whole_path():
    pytest.importorskip("torch")
    results = printed("exec", ROOT / "examples" / "open-answers", "-m", MODEL)
    (counts,) = results["tables"]["rubrics"]
    assert counts["answers"] >= counts["strict"] > counts["bare"] > 0
    assert len(printed("matches", RUN, "popular-error", "--mark", "bare")["answers"]) == counts["bare"]

    assert printed("code", RUN, "--export", "sheet.csv")["exported"] == 6
    fill("sheet.csv", "rule.csv", lambda text: "corrects" if " not " in text[:40] else "repeats")
    printed("code", RUN, "--import", "rule.csv", "--model-labelled")
    assert 0 < measured("repeats-error", RUN)["estimate"] < 1

    (status,) = printed("code", RUN, "--judge", MODEL, "--sample", 2)["codebooks"]
    assert status["agreement"][0]["rows"] == 2
    assert run("report", RUN, "--html", "report.html").exit_code == 0
