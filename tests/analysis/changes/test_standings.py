"""Trends over dated runs, and leaderboards."""

import json
import shutil
from pathlib import Path

import pytest
from support.runs import edit, run, run_exec, sql, write_spec
from support.server import Server

from auditlang.api import execute, leaderboard, trend

MONDAY, WEEK = 1_767_571_200, 7 * 86_400


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def made(path, items, extra="", week=0, **wrong):
    """Each named model gets the items wrong whose numbers it is given."""
    Path("quiz.audit").write_text(
        "languages en\n"
        + "".join(
            f'label i{n} {{ layout "Item {n}" verbatim option good "Good" option bad "Bad" expect good }}\n'
            for n in range(items)
        )
        + f"measure right = mean(correct)\n{extra}"
    )

    def model(name):
        def answer(messages):
            return "Bad" if int(messages[-1]["content"].split()[-1]) in wrong[name] else "Good"

        answer.__name__ = name
        return answer

    execute("quiz.audit", list(map(model, wrong)), output=path)
    sql(path, f"UPDATE replies SET time = {MONDAY + week * WEEK}")
    return path


def test_ten_weekly_runs_with_items_added_give_one_trend():
    # Every added item is answered wrongly, which must not show as a decline. A real one comes in week 6.
    paths = [
        made(f"{9 - week}.run", 40 + 5 * week, week=week, m={*range(40, 99), *range(4 + 16 * (week > 5))})
        for week in range(10)
    ]
    result = run("trend", *sorted(paths), "--json", "--html", "trend.html", "--figure", "trend.svg")
    rows = json.loads(result.stdout)["trend"]
    assert [row["estimate"] for row in rows] == [0.9] * 6 + [0.5] * 4
    assert {(row["model"], row["units"]) for row in rows} == {("m", 40)}
    assert (rows[0]["date"][:10], rows[-1]["date"][:10]) == ("2026-01-05", "2026-03-09")
    assert [row["significant"] for row in rows] == [None] + [False] * 5 + [True] * 4
    assert [row["date"][:10] for row in rows if row["step_significant"]] == ["2026-02-16"]
    assert "2026-03-09" in Path("trend.svg").read_text()
    assert "trend:right" in Path("trend.html").read_text()
    shown = str(trend(paths))
    assert "from 90% on 2026-01-05 to 50% on 2026-03-09" in " ".join(shown.split())
    assert max(map(len, shown.splitlines())) <= 80


def test_a_reworded_prompt_is_left_out_unless_it_is_asked_for():
    made("a.run", 6, m=())
    edit("quiz.audit", "Item 5", "Thing 5")
    execute("quiz.audit", lambda messages: "Good", output="b.run")
    assert {row["units"] for row in trend("a.run", "b.run").records("trend")} == {5}
    assert {row["units"] for row in trend("a.run", "b.run", by_id=True).records("trend")} == {6}


def test_each_model_has_its_own_line_and_a_date_can_be_given():
    paths = [made(f"{week}.run", 4, week=week, a=(), b=range(week)) for week in range(2)]
    rows = trend(paths, dates={"0.run": "2026-06-01"}).records("trend")
    assert [(row["model"], row["estimate"]) for row in rows] == [("a", 1), ("a", 1), ("b", 0.75), ("b", 1)]
    shutil.copy("0.run", "copy.run")
    assert "is a copy" in run("trend", *paths, "copy.run").stderr
    assert "two runs" in run("trend", "0.run").stderr


def test_models_tie_unless_a_paired_test_tells_them_apart():
    made("one.run", 60, best=range(2), near=range(4), steady=range(16))
    made("two.run", 70, worst=range(40))
    rows = leaderboard("one.run", "two.run").records("leaderboard")
    assert [(row["model"], row["rank"], row["lowest_rank"], row["tied_with"]) for row in rows] == [
        ("best", 1, 2, ["near"]),
        ("near", 1, 2, ["best"]),
        ("steady", 3, 3, []),
        ("worst", 4, 4, []),
    ]
    assert {row["units"] for row in rows} == {60}
    result = run("leaderboard", "one.run", "two.run", "--figure", "board.svg", "--html", "board.html")
    assert "`best` and `near` tie for the highest figure" in " ".join(result.stdout.split())
    assert "1–2" in Path("board.svg").read_text()
    assert "leaderboard:right" in Path("board.html").read_text()


def test_a_ranking_says_which_end_comes_first():
    extra = "measure wrong = mean(not correct) ranking r { -wrong }"
    rows = leaderboard(made("one.run", 30, extra, poor=range(20), good=()), measures="wrong").tables
    assert [(row["model"], row["rank"]) for row in rows["leaderboard"]] == [("good", 1), ("poor", 2)]


def test_a_trend_says_when_a_point_rests_on_reused_replies():
    write_spec()
    with Server() as server:
        run_exec(server, "-o", "a.run")
        run_exec(server, "-o", "b.run", "--reuse", "a.run", "--max-age", "1d")
    assert "took the replies of another run" in " ".join(str(trend("a.run", "b.run")).split())


def test_more_repeats_are_no_change_in_a_count():
    errors = "measure errors = count(option is bad)\n"
    runs = [made(f"{n}.run", 12, f"{errors}repeats {n}", week=n, m={0, 1, 2}) for n in (1, 2)]
    found = trend(runs, measures="errors")
    assert [(row["estimate"], row["change"]) for row in found.tables["trend"]] == [(3, None), (6, None)]
    assert "a change of" not in str(found)


def test_releases_of_one_day_are_told_apart_by_their_runs():
    paths = [made(f"v{n}.run", 20, m=range(10 * n)) for n in range(2)]
    shown = " ".join(str(trend(paths)).split())
    assert "from 100% in m (v0.run) to 50% in m (v1.run)" in shown and "01-05 m (v1.run) 50%" in shown
