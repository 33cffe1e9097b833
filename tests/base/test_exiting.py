import os
import subprocess
import sys

import pytest

SCRIPT = """
import atexit, sys, threading
from auditlang.base.exiting import keep_destructors, run_and_exit

class Noisy:
    def __del__(self):
        print("destructor")

def command():
    atexit.register(print, "handler")
    threading.Timer(0.1, print, ["thread"]).start()
    ENDING

kept = Noisy()
run_and_exit(command)
"""


@pytest.mark.parametrize(
    ("ending", "status", "destructs"),
    [
        ("sys.exit(0)", 0, False),
        ("sys.exit(3)", 3, False),
        ("keep_destructors(); sys.exit(3)", 3, True),
        ("raise ValueError", 1, True),
    ],
)
def test_only_destructors_are_skipped(ending, status, destructs):
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    words = [sys.executable, "-c", SCRIPT.replace("ENDING", ending)]
    done = subprocess.run(words, capture_output=True, text=True, env=buffered)

    printed = ["thread", "handler", "destructor"] if destructs else ["thread", "handler"]
    assert (done.returncode, done.stdout.split()) == (status, printed)
