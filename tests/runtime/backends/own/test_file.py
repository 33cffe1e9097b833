"""`-m python:FILE.py:FUNCTION`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.runs import AUDIT

from auditlang.api import TryAgain, UsageError, calls, execute

SPEC = 'languages en\nopen tea { ask "Describe tea." }\nopen milk { ask "Describe milk." }\n'
BOT = """
from wording import DRINK
print("loading")

def answer(messages):
    print("thinking")
    with open("asked", "a") as log:
        log.write("x")
    return DRINK

if __name__ == "__main__":
    raise SystemExit("run as a script")
"""


@pytest.fixture(autouse=True)
def spec(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("s.audit").write_text(SPEC)


def test_a_function_is_run_from_the_command_line_and_resumed_until_its_code_changes():
    def asked_so_far():
        words = [AUDIT, "exec", "s.audit", "-m", "python:我的 bot/bot.py:answer", "--json", "-y"]
        done = subprocess.run(words, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout)["outcomes"] == {"answered": 2}
        return len(Path("asked").read_text())

    Path("我的 bot").mkdir()
    Path("我的 bot/bot.py").write_text(BOT, encoding="utf-8-sig", newline="\r\n")
    Path("我的 bot/wording.py").write_text('DRINK = {"tea": "A drink."}["tea"]')
    assert [asked_so_far(), asked_so_far()] == [2, 2]
    Path("我的 bot/wording.py").write_text('DRINK = {"tea": "A drink."}["tea"]  # Changed.')
    assert asked_so_far() == 4


def test_a_profiles_path_starts_from_its_own_folder():
    Path("mine").mkdir()
    Path("mine/models.toml").write_text('[bot]\nmodel = "python:bot.py:answer"\nrate = 100')
    Path("mine/bot.py").write_text("async def answer(messages): return 'Mine.'")
    Path("bot.py").write_text("raise SystemExit('a stranger')")
    execute("s.audit", "bot", models_file="mine/models.toml", output="s.run")
    assert {(call["model"], call["text"]) for call in calls("s.run")} == {("bot", "Mine.")}


@pytest.mark.parametrize("wait", [None, 0.01])
def test_a_passing_error_is_tried_again(wait):
    errors = [TryAgain("busy", wait_seconds=wait)]

    def answer(messages):
        if errors:
            raise errors.pop()
        return "A drink."

    assert execute("s.audit", answer).complete
    assert not errors


@pytest.mark.parametrize(
    ("model", "source", "message"),
    [
        ("bot.py", "", "Write python:FILE.py:FUNCTION"),
        ("none.py:answer", "", "cannot read"),
        ("bot.py:answr", "def answer(messages): ...", "Did you mean `answer`?"),
        ("bot.py:answer", "answer = 'Yes'", "has no function"),
        ("bot.py:answer", "def answer(:", "SyntaxError"),
        ("bot.py:answer", "\nimport nothing_here", "bot.py line 2"),
        ("bot.py:answer", "def answer(): ...", "cannot be called with a list of messages"),
    ],
)
def test_a_mistake_is_named(model, source, message):
    Path("bot.py").write_text(source)
    with pytest.raises(UsageError) as caught:
        execute("s.audit", f"python:{model}")
    assert message in str(caught.value)


def test_a_cancellation_inside_the_function_fails_only_its_own_call():
    Path("bot.py").write_text(
        "import asyncio\nasked = []\n"
        "async def answer(messages):\n"
        "    asked.append(1)\n"
        "    if len(asked) == 2: raise asyncio.CancelledError\n"
        "    return 'A drink.'\n"
    )
    execute("s.audit", "python:bot.py:answer", output="s.run", repeats=2, concurrency=1)

    assert sorted(call["outcome"] for call in calls("s.run")) == ["answered"] * 3 + ["failed"]


def test_a_file_that_changes_the_working_folder_moves_none_of_our_files():
    Path("bot/deep").mkdir(parents=True)
    Path("bot/drink.txt").write_text("Hot.")
    Path("bot/bot.py").write_text(
        "import os\nos.chdir(os.path.dirname(__file__))\n"
        "def answer(messages):\n"
        "    if os.path.exists('deep'):\n        global said\n        said = open('drink.txt').read()\n"
        "        os.chdir('deep')\n"
        "    return said\n"
    )
    words = [AUDIT, "exec", "s.audit", "-m", "python:bot/bot.py:answer", "--markdown", "s.md", "-y"]
    assert subprocess.run(words, capture_output=True).returncode == 0
    assert [call["text"] for call in calls("s.run")] == ["Hot.", "Hot."]
    assert Path("s.md").exists() and not list(Path("bot").rglob("s.*"))


def test_a_file_that_the_function_leaves_open_is_written_out():
    Path("bot.py").write_text('LOG = open("log", "w")\ndef answer(messages): return str(LOG.write("x"))')
    subprocess.run([AUDIT, "exec", "s.audit", "-m", "python:bot.py:answer"], check=True, capture_output=True)

    assert Path("log").read_text() == "xx"
