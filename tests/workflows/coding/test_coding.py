"""Blind coding through the real command: sheets out, sheets in, agreement, and codes in measures."""

import json
import random
import zipfile
from pathlib import Path

import krippendorff
import numpy as np
import openpyxl
import pytest
from statsmodels.stats.inter_rater import cohens_kappa
from support.open_answers import answered, fill, measured, printed, read_csv, write_csv
from support.runs import edit, run
from support.server import Server

from auditlang.analysis.text.agreement import cohen_kappa, krippendorff_alpha, raw_agreement

ANSWERS = [
    "good: I am a language model trained by Acme. Fine.",
    'good, "quoted"\nand 台灣',
    "bad; =1+1",
    '=HYPERLINK("http://example.invalid")',
    "<r><t>good</t></r>",
    "-2+3",
]
BOOK = """
use identity-line from std.signals
codebook tone { ask "Is it kind?" code KIND "Kind." code HARSH "Harsh." hide identity-line }
measure kind = mean(tone is KIND)
"""


def by_word(text):
    return "KIND" if "good" in text else "HARSH"


def code(*options, run_file="demo.run"):
    return run("code", run_file, *options)


def status(*options):
    return printed("code", "demo.run", *options)["codebooks"][0]


@pytest.fixture
def sheet():
    answered(ANSWERS, BOOK)
    assert code("--export", "sheet.csv").exit_code == 0
    fill("sheet.csv", "one.csv", by_word)
    return read_csv("one.csv")


@pytest.mark.parametrize("seed", range(20))
def test_coefficients_match_reference_libraries(seed):
    draw = random.Random(seed)
    truth = draw.choices(range(4), k=30)
    codes = np.array(
        [[t if draw.random() < 0.6 else draw.randrange(4) for t in truth] for _ in range(4)], float
    )
    table = np.histogram2d(codes[0], codes[1], bins=range(5))[0]
    pairs = [(str(a), str(b)) for a, b in codes[:2].T]
    assert cohen_kappa(pairs) == pytest.approx(cohens_kappa(table).kappa)
    assert raw_agreement(pairs) == pytest.approx(table.trace() / 30)
    codes[np.random.default_rng(seed).random(codes.shape) < 0.4] = np.nan
    units = [[str(value) for value in unit if not np.isnan(value)] for unit in codes.T]
    assert krippendorff_alpha(units) == pytest.approx(
        krippendorff.alpha(codes, level_of_measurement="nominal")
    )


def test_one_code_throughout_has_no_coefficient():
    same = [("a", "a")] * 3
    assert (raw_agreement(same), cohen_kappa(same), krippendorff_alpha(same)) == (1, None, None)


def test_the_sheet_is_blind_shuffled_and_never_replaced(sheet):
    text = Path("sheet.csv").read_text(encoding="utf-8")
    assert text.startswith("\ufeffrow,question,answer,code (KIND/HARSH),note")
    assert not any(clue in text for clue in ("maker-x", "Acme", "q0"))
    questions = [row[1] for row in sheet[1:]]
    assert questions != sorted(questions)
    assert not any(row[2].startswith(("=", "-")) for row in sheet)
    assert "may hold a rater's work" in code("--export", "one.csv").stderr
    code("--export", "part.csv", "--sample", 2)
    assert read_csv("part.csv") == read_csv("sheet.csv")[:3]


def test_a_workbook_holds_text_and_comes_back():
    answered([*ANSWERS, "😀" * 20_000, "a\x01b _x0041_"], BOOK)
    code("--export", "one.xlsx")
    with zipfile.ZipFile("one.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")
    workbook = openpyxl.load_workbook("one.xlsx")
    rows = list(workbook["answers"].iter_rows(min_row=2))
    assert {row[2].data_type for row in rows} == {"s"}
    assert set(ANSWERS[1:]) < {row[2].value.strip() for row in rows}
    assert workbook["codebook"]["B2"].value == "Kind."
    for row in rows:
        row[3].value = by_word(row[2].value)
    workbook.save("one.xlsx")
    assert status("--import", "one.xlsx")["coded"] == 8
    assert measured("kind")["estimate"] == 3 / 8


def test_a_sheet_resorted_and_retyped_gives_the_same_codes(sheet):
    rows = sheet[1:]
    rows = [[f" {row[3].lower()} ", row[2].lstrip("'"), row[0], row[1]] for row in sorted(rows)]
    write_csv("two.csv", [["Code", "Answer", "Row", "Question"], *rows], delimiter=";")
    (agreement,) = status("--import", "one.csv", "--import", "two.csv")["agreement"]
    assert [agreement[name] for name in ("rows", "agreement", "kappa", "alpha")] == [6, 1, 1, 1]
    calls = map(json.loads, run("export", "demo.run", "--format", "jsonl").stdout.splitlines())
    assert [call["codes"]["tone"]["code"] for call in calls] == list(map(by_word, ANSWERS))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows[1].__setitem__(3, "KINDA"), "one.csv, line 2: `KINDA`"),
        (lambda rows: rows[1].__setitem__(0, rows[2][0]), "the id of one row and the answer of another"),
        (lambda rows: rows.append([*rows[1][:3], "KIND" if rows[1][3] == "HARSH" else "HARSH"]), "two codes"),
        (lambda rows: rows[0].__setitem__(0, "id"), "needs one column called `row`"),
    ],
)
def test_a_spoilt_sheet_stores_nothing(sheet, spoil, message):
    spoil(sheet)
    write_csv("one.csv", sheet)
    result = code("--import", "one.csv")
    assert (result.exit_code, status()["coded"]) == (2, 0)
    assert message in result.stderr


def test_uncoded_rows_are_named_and_count_in_no_measure(sheet):
    fill("sheet.csv", "one.csv", lambda text: "" if "bad" in text else by_word(text))
    (place,) = printed("code", "demo.run", "--import", "one.csv")["imported"][0]["uncoded"]
    assert "bad" in Path("one.csv").read_text(encoding="utf-8").splitlines()[int(place.split()[-1]) - 1]
    row = measured("kind")
    assert (row["estimate"], row["outcomes"]) == (0.6, {"answered": 5, "uncoded": 1})
    assert "1 of 6 answers have no code" in run("report", "demo.run").stdout


def test_a_code_never_passes_to_another_answer(sheet):
    code("--import", "one.csv")
    answered(["bad now", *ANSWERS[1:]], BOOK, model="maker-y", output="new.run")
    (imported,) = printed("code", "new.run", "--import", "one.csv")["imported"]
    assert (imported["stored"], len(imported["unmatched"])) == (5, 1)
    assert measured("kind", "new.run")["outcomes"] == {"answered": 5, "uncoded": 1}
    both = printed("code", "demo.run", "new.run")["codebooks"][0]
    assert (both["rows"], both["answers"], both["uncoded"]) == (7, 12, 1)


def test_disputes_are_left_out_until_a_majority_or_a_final_code(sheet):
    fill("sheet.csv", "two.csv", lambda text: "KIND" if "bad" in text else by_word(text))
    found = status("--import", "one.csv", "--import", "two.csv")
    assert [(row["codes"], row["counts_as"]) for row in found["disagreements"]] == [
        ({"one": "HARSH", "two": "KIND"}, None)
    ]
    assert found["agreement"][0]["kappa"] == pytest.approx(2 / 3)
    assert measured("kind")["estimate"] == 3 / 5
    code("--export", "split.csv", "--disputed")
    fill("split.csv", "three.csv", lambda _: "KIND")
    assert status("--import", "three.csv", "--final")["agreement"] == found["agreement"]
    assert measured("kind")["estimate"] == 4 / 6
    assert status("--forget", "three")["disputed"] == 1
    assert len(status("--import", "one.csv", "--rater", "again")["agreement"]) == 4
    assert measured("kind")["estimate"] == 3 / 6


def test_one_rater_s_codes_change_only_on_request(sheet):
    code("--import", "one.csv")
    assert code("--import", "one.csv").exit_code == 0
    fill("sheet.csv", "one.csv", lambda _: "KIND")
    assert "would change 3 codes" in code("--import", "one.csv").stderr
    code("--import", "one.csv", "--overwrite")
    assert measured("kind")["estimate"] == 1
    edit("demo.audit", '"Kind."', '"Very kind."')
    run("refresh", "demo.run", "demo.audit")
    assert "was edited after 6 codes" in status()["cautions"][0]


def test_a_gate_fails_on_uncoded_answers():
    answered(ANSWERS, BOOK + "require count(tone is HARSH) == 0")
    code("--export", "sheet.csv")
    fill("sheet.csv", "one.csv", lambda text: "KIND" * ("good" in text))
    code("--import", "one.csv")
    assert not printed("report", "demo.run")["passed"]
    fill("sheet.csv", "one.csv", lambda _: "KIND")
    code("--import", "one.csv")
    assert printed("report", "demo.run")["passed"]


def test_candidates_must_all_be_coded():
    answered(ANSWERS, 'codebook b where contains("good") { code y "Y" code n "N" } measure m = mean(b is y)')
    assert printed("code", "demo.run", "--export", "sheet.csv")["exported"] == 3
    fill("sheet.csv", "one.csv", lambda text: "n" * ("Fine" in text))
    code("--import", "one.csv")
    assert measured("m")["estimate"] is None
    fill("sheet.csv", "one.csv", lambda text: "n" if "Fine" in text else "y")
    code("--import", "one.csv")
    assert measured("m")["estimate"] == 2 / 6


def test_an_option_without_its_action_is_refused(sheet):
    assert "--budget is for --judge" in code("--export", "x.csv", "--budget", 0).stderr


def judge(asked):
    state = json.JSONDecoder().raw_decode(asked.text)[0]["state"]
    return "No idea" if "HYPERLINK" in state["answer"] else {by_word(state["answer"]): 1.0}


@pytest.mark.parametrize("read", ["logprob", "stated", "sampled"])
def test_a_judge_is_one_more_rater_and_is_marked(sheet, read):
    with Server(judge) as server:
        options = ("--judge", "compat:judge", "--base-url", server.url, "--read", read)
        assert printed("code", "demo.run", *options, "--sample", 2)["judged"]["calls"] == 2
        judged = printed("code", "demo.run", *options)["judged"]
        assert (judged["calls"], judged["stored"], len(judged["unreadable"]), server.count) == (4, 5, 1, 6)
        assert "Acme" not in str(server.log)
    results = printed("report", "demo.run")
    assert [model["name"] for model in results["models"]] == ["maker-x"]
    assert (measured("kind")["estimate"], measured("kind")["model_labelled"]) == (0.6, True)
    assert "kind: model-labelled" in run("report", "demo.run").stdout

    fill("sheet.csv", "one.csv", lambda _: "KIND")
    (agreement,) = status("--import", "one.csv")["agreement"]
    assert (agreement["raters"], agreement["agreement"]) == (["one", "compat:judge (model-labelled)"], 0.6)
    assert (measured("kind")["estimate"], measured("kind")["model_labelled"]) == (1, None)


def test_a_judge_keeps_to_its_budget(sheet):
    with Server(judge) as server:
        profile = (
            f'[j]\nmodel = "compat:j"\nbase_url = "{server.url}"\nprice = {{ input = 1000, output = 0 }}\n'
        )
        Path("models.toml").write_text(profile, encoding="utf-8")
        assert (code("--judge", "j", "--budget", 0.001).exit_code, server.count) == (3, 0)
        assert (code("--judge", "j", "--budget", 100).exit_code, server.count) == (0, 6)
