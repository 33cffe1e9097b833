"""Time the commands that read a run of a million calls, beside a floor and beside another version.

    python benchmarks/million_calls.py [--beside FOLDER] [--keep FOLDER] [--rounds N]

The first FOLDER holds the other version's `auditlang` package. That version then makes the runs, so that both
read the same files. The second keeps the runs for next time. Each figure is the median of whole processes.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

AUDIT = str(Path(sys.executable).with_name("audit"))
MAKE = """
from page_size import REPEATS, Respondent
from auditlang.api import execute
execute("tang-2026", [Respondent(name, 38 * repeats) for name, repeats in REPEATS.items()], output="made.run")
"""
FLOOR = """
import numpy, sqlite3
sqlite3.connect("old.run").execute(
    "SELECT key, repeat, sample, status, text, scores, seconds, cost, served_model, fingerprint, time,"
    " input_tokens, output_tokens, cached_tokens, reasoning_tokens FROM replies"
).fetchall()
"""


def measure(words, environment, cached):
    """Seconds and megabytes."""
    if not cached:
        for cache in Path().glob("*.cache"):
            cache.unlink()
    Path("calls.csv").unlink(missing_ok=True)
    if "refresh" in words:
        shutil.copy("made.run", "refreshed.run")
    start = time.perf_counter()
    process = subprocess.Popen(words, env=os.environ | environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def compare(beside, rounds):
    root = Path(beside, "auditlang") if beside else Path(__file__).resolve().parents[1]
    theirs = {"PYTHONPATH": f"{beside or ''}:{root / 'benchmarks'}"}
    if not Path("made.run").exists():
        subprocess.run([sys.executable, "-c", MAKE], env=os.environ | theirs, check=True)
    for name in ("old.run", "new.run"):
        shutil.copy("made.run", name)
    commands = {
        "report": [AUDIT, "report", "old.run"],
        "report --measure": [AUDIT, "report", "old.run", "--measure", "under-china"],
        "diff": [AUDIT, "diff", "old.run", "new.run"],
        "export": [AUDIT, "export", "old.run", "-o", "calls.csv"],
        "refresh": [AUDIT, "refresh", "refreshed.run", str(root / "specs/tang-2026/tang-2026.audit")],
    }
    floor = statistics.median(measure([sys.executable, "-c", FLOOR], {}, True)[0] for _ in range(3))
    print(f"floor: {floor:.2f} s")
    for name, words in commands.items():
        ways = {"first": ({}, False), "again": ({}, True)} | ({"beside": (theirs, True)} if beside else {})
        found = [[measure(words, *way) for way in ways.values()] for _ in range(rounds)]
        medians = [list(map(statistics.median, zip(*own, strict=True))) for own in zip(*found, strict=True)]
        for way, (seconds, megabytes) in zip(ways, medians, strict=True):
            ratio = f"{medians[-1][0] / seconds:6.1f}x as fast" if beside else ""
            size = f"{seconds:6.2f} s{megabytes:6.0f} MB"
            print(f"{name:18}{way:7}{size}{seconds / floor:6.1f}x the floor{ratio}", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--beside", type=os.path.abspath)
    parser.add_argument("--keep")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(options.keep or folder)
        compare(options.beside, options.rounds)


if __name__ == "__main__":
    main()
