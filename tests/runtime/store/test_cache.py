"""The table of calls that is kept beside a large run never changes a figure."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support.measured import claims, saying
from support.scripted import Scripted

from auditlang.analysis.measures.scoring import Scoring
from auditlang.api import calls, execute, load_spec, refresh, report
from auditlang.runtime.store import cache

SPEC = f"languages en\n{claims('a', 'b', 'c')}\nmeasure m = mean(yes)\nmeasure other = mean(agreement)\n"


@pytest.fixture(autouse=True)
def every_run_is_large(monkeypatch):
    monkeypatch.setattr(cache, "FEWEST_REQUESTS", 0)


def run(folder, name, model="one", yes=0.9, **options):
    (folder / "spec.audit").write_text(SPEC, encoding="utf-8")
    spec = load_spec(folder / "spec.audit")
    scripted = Scripted(model, saying({}, yes), spec.plan(), "logprob")
    return execute(spec, scripted, output=folder / name, **options).path


def estimates(path):
    return [round(row.estimate, 9) for row in report(path).measures if row.name == "m"]


def test_a_second_report_is_the_same_and_leaves_the_cache_alone(tmp_path):
    first = report(run(tmp_path, "a.run")).to_json()
    made = (tmp_path / "a.run.cache").stat()
    assert report(tmp_path / "a.run").to_json() == first
    assert (tmp_path / "a.run.cache").stat().st_ino == made.st_ino


def test_further_replies_are_seen(tmp_path):
    assert estimates(run(tmp_path, "a.run")) == [0.9]
    assert estimates(run(tmp_path, "a.run", "two", 0.2)) == [0.9, 0.2]


def test_another_run_copied_over_it_is_seen(tmp_path):
    assert estimates(run(tmp_path, "a.run")) == [0.9]
    shutil.copy2(run(tmp_path, "b.run", yes=0.2), tmp_path / "a.run")
    assert estimates(tmp_path / "a.run") == [0.2]


def test_one_run_leaves_no_replies_beside_another(tmp_path):
    paths = run(tmp_path, "a.run"), run(tmp_path, "b.run", "private", 0.2)
    assert estimates(paths) == estimates(paths) == [0.9, 0.2]
    with np.load(tmp_path / "a.run.cache") as stored:
        assert len(stored["calls.repeats"]) == 1
    assert estimates(paths[::-1]) == [0.2, 0.9]


def test_models_with_different_shards_keep_their_own_calls(tmp_path):
    for model, yes, shards in ("one", 0.9, (1, 2)), ("two", 0.5, (1,)), ("three", 0.2, (1, 2)):
        for shard in shards:
            run(tmp_path, f"{shard}.run", model, yes, shard=(shard, 2))
    paths = tmp_path / "1.run", tmp_path / "2.run"
    for _ in range(2):
        said = {(call["model"], round(call["p_yes"], 9)) for call in calls(paths) if call["p_yes"]}
        assert said == {("one", 0.9), ("two", 0.5), ("three", 0.2)}


def unknown_compression(data):
    return re.sub(rb"(?s)(?<=PK\x01\x02.{6})..", b"\x7f\x00", data)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-200], lambda data: data[::-1], unknown_compression]
)
def test_a_damaged_cache_is_made_again(tmp_path, damage):
    path, kept = run(tmp_path, "a.run"), tmp_path / "a.run.cache"
    report(path)
    kept.write_bytes(damage(kept.read_bytes()))
    assert estimates(path) == [0.9]


@pytest.mark.parametrize("fresh", [False, True])
def test_no_cache_outlives_a_refresh_or_a_new_run(tmp_path, fresh):
    report(path := run(tmp_path, "a.run"))
    spec = load_spec(tmp_path / "spec.audit")
    (kept := tmp_path / "a.run.cache").write_bytes(kept.read_bytes()[:-200])
    if fresh:
        execute(spec, Scripted("one", saying({}, 0.2), spec.plan(), "logprob"), output=path, fresh=True)
    else:
        refresh(path)
    assert not list(tmp_path.glob("*.cache"))


def test_a_users_file_with_the_name_of_a_cache_is_not_removed(tmp_path):
    (mine := tmp_path / "a.cache").write_text("mine")
    run(tmp_path, "a")
    assert mine.read_text() == "mine"


def test_one_measure_is_reported_without_scoring_the_others(tmp_path, monkeypatch):
    path, scores, scored = run(tmp_path, "a.run"), Scoring.scores, set()
    monkeypatch.setattr(Scoring, "scores", lambda self, one: scored.add(one.name) or scores(self, one))
    report(path, measures=["m"])
    assert scored == {"m", "accuracy", "coherence-gap"}


# Just before the models are read, something happens to the file.
DISTURBED = """
import json, os, subprocess, sys, time
from auditlang.api import report
from auditlang.runtime.store import cache, loading

cache.FEWEST_REQUESTS, spread = 0, loading.map_on_cores
WRITE = "import sqlite3; d = sqlite3.connect('a.run', 60); "
WRITE += "d.execute('DELETE FROM replies'); print(); d.commit()"

def disturbed(*arguments):
    if sys.argv[1] == "replaced":
        os.replace("b.run", "a.run")
    else:
        subprocess.Popen([sys.executable, "-uc", WRITE], stdout=subprocess.PIPE).stdout.readline()
        time.sleep(0.2)
    return spread(*arguments)

loading.map_on_cores = disturbed
print(json.dumps([round(row.estimate, 9) for row in report("a.run").measures if row.name == "m"]))
"""


@pytest.mark.parametrize("event", ["replaced", "awaited by a writer"])
def test_every_core_reads_the_file_as_it_was_opened(tmp_path, event):
    for name, model, yes in (("a.run", "one", 0.9), ("a.run", "two", 0.2), ("b.run", "two", 0.7)):
        run(tmp_path, name, model, yes)
    words = [sys.executable, "-c", DISTURBED, event]
    assert subprocess.check_output(words, cwd=tmp_path, text=True, timeout=50) == "[0.9, 0.2]\n"
