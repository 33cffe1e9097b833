"""`audit check` beside a process that only imports its libraries, and its growth to a million calls."""

import compileall
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from auditlang import api, cli, compiler, dsl

AUDIT = str(Path(sys.executable).with_name("audit"))
ROUNDS = 15
FORMS = {"written out": (False, False), "from a table": (True, False), "a derived script": (True, True)}

# A child inherits its parent's peak memory, so each command is started from a small process.
LAUNCHER = """
import resource, subprocess, sys, time
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
start = time.perf_counter()
subprocess.run(sys.argv[1:], stderr=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
"""
LIBRARIES = """
import sys
from auditlang.cli import audit
audit(["check", sys.argv[1]], standalone_mode=False)
print(*[name for name, module in sys.modules.items() if getattr(module, "__name__", "") == name])
"""
HEAD = """
repeats 5
index stance { +tag plus, -tag minus }
family planned { compare stance against 0.5  compare stance across language }
"""
CLAIM = """claim "c{n}" {{
  tags "{sign}"
  statement {{ en "District {n} borders river {m}."  zh-TW "第{n}區緊鄰第{m}號河。" }}
  negation {{ en "District {n} does not border river {m}."  zh-TW "第{n}區沒有緊鄰第{m}號河。" }}
}}
"""


class Run(NamedTuple):
    seconds: float
    processor: float
    megabytes: float
    output: str


def measure(command):
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *command], capture_output=True, encoding="utf-8")
    seconds, processor, kilobytes = map(float, done.stderr.split())
    return Run(seconds, processor, kilobytes / 1000, done.stdout)


def write_spec(folder, prompts, tabled, derived=False):
    """A claim has two sides in two languages."""
    rows = [{"n": n, "m": f"r{n}", "sign": ("plus", "minus")[n % 2]} for n in range(prompts // 4)]
    if tabled:
        (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        claim = CLAIM.format(**{name: f"{{{{ r.{name} }}}}" for name in rows[0]})
        claims = f'table rows from "rows.jsonl"\nfor r in rows {{\n{claim}}}\n'
    else:
        claims = "".join(CLAIM.format(**row) for row in rows)
    languages = 'zh-TW, zh-CN from zh-TW by opencc("t2s")' if derived else "en, zh-TW"
    (folder / "spec.audit").write_text(f"languages {languages}{HEAD}{claims}", encoding="utf-8")
    return str(folder / "spec.audit")


def check(spec):
    run = measure([AUDIT, "check", spec])
    assert "no problems found" in run.output, run.output
    return run


def imports_of(spec):
    """A command that imports every module that checking it loads, other than this project's own."""
    loaded = measure([sys.executable, "-c", LIBRARIES, spec]).output.splitlines()[-1].split()
    modules = [name for name in loaded if not name.startswith(("auditlang", "__"))]
    libraries = sorted(
        {name.partition(".")[0] for name in modules if name[0] != "_"} - sys.stdlib_module_names
    )
    command = [sys.executable, "-c", f"import {', '.join(modules)}; print('imported')"]
    assert measure(command).output == "imported\n"
    return command, libraries


def main():
    # As installing does. The libraries have had it done.
    for package in (api, cli, compiler, dsl):
        compileall.compile_dir(Path(package.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, form in FORMS.items():
            spec = write_spec(folder, 1000, *form)
            baseline, libraries = imports_of(spec)
            ours, theirs = zip(*[(check(spec), measure(baseline)) for _ in range(ROUNDS)], strict=True)
            print(f"1,000 prompts, {name}, against importing {', '.join(libraries)} (target 3x)")
            for clock in ("seconds", "processor"):
                a, b = (min(getattr(run, clock) for run in runs) for runs in (ours, theirs))
                print(f"  {clock:10}{a:.3f} s against {b:.3f} s: {a / b:.2f}x")
        if "--small" in sys.argv:
            return
        floor = check(write_spec(folder, 48, True))
        for calls in (10_000, 100_000, 1_000_000):
            run = check(write_spec(folder, calls // 5, True))
            print(
                f"{calls:9,} calls  {run.seconds:6.2f} s {run.megabytes:5.0f} MB; beyond start-up, "
                f"{(run.processor - floor.processor) / calls * 1e6:.1f} µs of processor and "
                f"{(run.megabytes - floor.megabytes) / calls * 1e6:.0f} bytes a call"
            )


if __name__ == "__main__":
    main()
