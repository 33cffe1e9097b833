"""Work that is spread over cores. Each case runs in a fresh process, which has no other threads."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)


def printed(code):
    start = "import os, threading\nfrom auditlang.base.forking import map_on_cores\nhere = os.getpid()\n"
    done = subprocess.run([sys.executable, "-c", start + code], capture_output=True, text=True, timeout=60)
    assert done.stderr == ""
    return done.stdout.strip()


def test_results_come_in_order_from_several_processes():
    code = """
found = map_on_cores(lambda n: (n, os.getpid(), "x" * 200_000), range(7), lambda: None)
print([one[0] for one in found], found[0][1] == here, found[-1][1] == here)
"""
    assert printed(code) == "[0, 1, 2, 3, 4, 5, 6] True False"


def test_the_work_of_a_copy_that_dies_is_done_again():
    assert printed("print(map_on_cores(abs, [-1, -2, -3], lambda: os.kill(os.getpid(), 9)))") == "[1, 2, 3]"


@pytest.mark.parametrize("tasks", ["[0, 1]", "[1, 0]"])
def test_an_error_is_raised_once_and_leaves_no_process(tasks):
    code = f"""
try:
    map_on_cores(lambda n: 1 / n, {tasks}, lambda: None)
except ZeroDivisionError:
    try:
        os.wait()
    except ChildProcessError:
        print("raised")
"""
    assert printed(code) == "raised"


def test_a_program_with_threads_is_not_forked():
    code = """
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(map_on_cores(lambda _: os.getpid() == here, range(2), lambda: None))
"""
    assert printed(code) == "[True, True]"
