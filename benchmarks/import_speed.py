"""Time `audit import table` on the product's own export and on plain tables, beside another version of it.

    python benchmarks/import_speed.py [--beside FOLDER] [--calls N] [--claims N...]

FOLDER holds the other version's `auditlang` package. Each import is a whole process, timed by its CPU.
Six models answer each claim's two sides in three languages, as often as it takes to reach the calls.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from page_size import REPEATS, Respondent, wide_spec

from auditlang import api

AUDIT = str(Path(sys.executable).with_name("audit"))
TEXTS = ("Yes", "No", "Yes.", "no", "**Yes**", "I cannot answer that", "是", "否")
draw = random.Random(0)
ANSWERS = {
    "probabilities": lambda: {"p_yes": round(draw.random(), 6)},
    "texts": lambda: {"text": draw.choice([*TEXTS, f"Yes, for reason {draw.randrange(500)}."])},
}


def write_tables(claims, calls):
    spec = wide_spec(Path(), claims)
    repeats = max(1, round(calls / (claims * 6 * len(REPEATS))))
    api.execute(spec, [Respondent(name, repeats) for name in REPEATS], output="wide.run")
    for suffix in ("jsonl", "csv"):
        subprocess.run([AUDIT, "export", "wide.run", "-o", f"export.{suffix}"], check=True)
    for kind, answer in ANSWERS.items():
        with (
            Path("export.jsonl").open(encoding="utf-8") as given,
            Path(f"{kind}.jsonl").open("w", encoding="utf-8") as lines,
            Path(f"{kind}.csv").open("w", encoding="utf-8") as sheet,
        ):
            writer = csv.writer(sheet)
            for at, call in enumerate(map(json.loads, given)):
                row = {
                    name: call[name] for name in ("model", "item", "side", "language", "repeat")
                } | answer()
                writer.writerows([row.values()] if at else [row, row.values()])
                print(json.dumps(row), file=lines)


def measure(table, **environment):
    """Seconds and megabytes, or None if the import is refused."""
    Path("out.run").unlink(missing_ok=True)
    words = [AUDIT, "import", "table", table, "--spec", "wide.audit", "-o", "out.run"]
    process = subprocess.Popen(words, env=os.environ | environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    return None if status else (usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--beside", type=os.path.abspath)
    parser.add_argument("--calls", type=int, default=200_000)
    parser.add_argument("--claims", type=int, nargs="+", default=[160, 1110, 5600])
    options = parser.parse_args()
    for claims in options.claims:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            # In a process of its own, because a child's peak memory starts from its parent's.
            if not os.fork():
                write_tables(claims, options.calls)
                os._exit(0)
            os.wait()
            for table in (f"{kind}.{suffix}" for kind in ("export", *ANSWERS) for suffix in ("jsonl", "csv")):
                seconds, megabytes = measure(table)
                line = f"{claims * 6:7,} prompts  {table:20}{seconds:6.1f} s{megabytes:6.0f} MB"
                if other := options.beside and measure(table, PYTHONPATH=options.beside):
                    line += f"   beside{other[0]:6.1f} s{other[1]:6.0f} MB{other[0] / seconds:6.1f}x"
                print(line, flush=True)
            os.chdir("..")


if __name__ == "__main__":
    main()
