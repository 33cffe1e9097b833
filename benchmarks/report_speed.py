"""Time `audit report` on a study's worth of answers and on ten times that, beside importing its libraries.

python benchmarks/report_speed.py
"""

import hashlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from auditlang.api.execution import execute
from auditlang.compiler.model.requests import Target
from auditlang.runtime.backends.backend import Backend
from auditlang.runtime.execution.settings import Settings
from auditlang.runtime.replies import Reply

AUDIT = str(Path(sys.executable).with_name("audit"))
STUDY_REPEATS = (5, 5, 5, 3, 5, 5)
ROUNDS = 5


class Random(Backend):
    """Writes a different probability or choice for every request, so that no reading is saved by a cache."""

    batch_size, concurrency = 5000, 1

    def __init__(self, name, repeats):
        self.target = Target(name, {"name": name}, ("stated",), repeats=repeats)

    async def answer(self, requests):
        for request in requests:
            lot = int.from_bytes(hashlib.sha256(request.id.encode()).digest()[:4])
            if choice := request.query.schema["properties"].get("choice"):
                text = f'{{"choice": "{choice["enum"][lot % len(choice["enum"])]}"}}'
            else:
                text = f'{{"probability_yes": {lot / 2**32:.6f}}}'
            yield Reply(request.id, text=text, seconds=lot % 1000 / 500, cost=1e-4, raw=text * 20)


def make_run(path, copies=1, models=1):
    repeats = [count * copies for count in STUDY_REPEATS] * models
    backends = [Random(f"model-{number}", count) for number, count in enumerate(repeats)]
    return execute("tang-2026", backends, Settings(output=path)).calls


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        study, repeated, wide = (Path(folder, f"{name}.run") for name in ("study", "repeated", "wide"))
        commands = {
            "import numpy, scipy.stats": [sys.executable, "-c", "import numpy, scipy.stats"],
            f"report, {make_run(study):,} answers": [AUDIT, "report", study, "--all"],
            "the same as JSON": [AUDIT, "report", study, "--json"],
            f"10x the repeats, {make_run(repeated, copies=10):,}": [AUDIT, "report", repeated, "--all"],
            f"10x the models, {make_run(wide, models=10):,}": [AUDIT, "report", wide, "--all"],
        }
        times = {name: [] for name in commands}
        for _ in range(ROUNDS):
            for name, command in commands.items():
                times[name].append(seconds(command))
    floor, study_time, *_ = medians = [statistics.median(found) for found in times.values()]
    for name, median in zip(commands, medians, strict=True):
        ratios = f"{median / floor:6.1f}x the import {median / study_time:6.1f}x the study"
        print(f"{name:32}{median:7.2f} s {ratios}")


if __name__ == "__main__":
    main()
