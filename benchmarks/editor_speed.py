"""From an edit to tang-2026 until its diagnostics reach an editor, beside a cold `audit check`."""

import compileall
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.editor import AUDIT, CURSOR, Editor  # noqa: E402

ROUNDS = 15


def timed(action, *arguments):
    start = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - start, result


def main():
    for package in ("api", "cli", "compiler", "dsl"):  # As after installing.
        compileall.compile_dir(ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(ROOT / "specs" / "tang-2026", Path(scratch).resolve() / "tang-2026"))
        part = max(folder.glob("*.audit"), key=lambda path: path.stat().st_size)
        text = part.read_text(encoding="utf-8")
        editor = Editor()
        assert editor.write(part, text) == []
        times = {name: [] for name in ("check", "A reworded text", "A misspelt name", "A syntax error")}
        times |= {"An edit, then completion": [], "An edit, then a preview": []}
        for number in range(ROUNDS):
            seconds, _ = timed(subprocess.check_output, [AUDIT, "check", folder])
            times["check"].append(seconds)
            # No text comes twice, so the edited file is always parsed again.
            edits = {
                "A reworded text": (text.replace('en    "', f'en    "{number} ', 1), []),
                "A misspelt name": (f"{text}index i {{ +nothing-{number} }}", ["unknown-name"]),
                "A syntax error": (f"{text}claim c{number} {{", ["syntax"]),
            }
            for name, (edited, codes) in edits.items():
                seconds, found = timed(editor.write, part, edited)
                assert edited != text and [one.code for one in found] == codes, found
                times[name].append(seconds)
            for name, request, line in (
                ("An edit, then completion", "completion", f"index i{number} {{ +{CURSOR}"),
                ("An edit, then a preview", "hover", f"index i{number} {{ +roc-sov{CURSOR}ereign }}"),
            ):
                seconds, found = timed(editor.at, request, part, text + line)
                assert found
                times[name].append(seconds)
        editor.stop()

    check = statistics.median(times.pop("check"))
    print(f"Medians of {ROUNDS}, editing {part.name}. Diagnostics should take at most 0.33 of a check.")
    print(f"{'A cold audit check':26}{check * 1000:6.0f} ms")
    for name, seconds in times.items():
        print(
            f"{name:26}{statistics.median(seconds) * 1000:6.0f} ms  {statistics.median(seconds) / check:.2f}"
        )


if __name__ == "__main__":
    main()
