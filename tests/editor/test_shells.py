"""Real shells complete `audit` with the scripts that the docs tell users to load."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "TERM": "dumb",
}
SHELLS = {
    "bash": (["--norc", "--noprofile"], 'eval "$(_AUDIT_COMPLETE=bash_source audit)"'),
    "zsh": (["-f"], 'autoload -U compinit; compinit -D -u; eval "$(_AUDIT_COMPLETE=zsh_source audit)"'),
}
COMPLETED = {
    "audit verif": "audit verify",
    "audit check terr": "audit check territories",
    "audit exec min": "audit exec mine.audit",
    "audit lab steer quicks": "audit lab steer quickstart",
    "audit report --html min": "audit report --html mine.audit",
    "audit compile x --read logp": "audit compile x --read logprob",
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "mine.audit").touch()
    (tmp_path / "tango.audit").touch()
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", SHELLS)
def test_tab_completes(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    arguments, setup = SHELLS[name]
    environment = ENVIRONMENT | {"HISTFILE": os.devnull}
    with pexpect.spawn(name, arguments, env=environment, encoding="utf-8", dimensions=(24, 200)) as shell:
        shell.delaybeforesend = None
        shell.sendline(f"set -o emacs; {setup}")
        for typed, completed in COMPLETED.items():
            # Tab, then Ctrl-A to print the line in place of running it.
            shell.sendline(f"{typed}\t\x01echo $((6 * 7)): ")
            shell.expect(r"42: (.*?) *\r\n")
            assert shell.match[1] == completed


@pytest.mark.skipif(not shutil.which("fish"), reason="fish is not installed")
def test_fish_completes():
    for typed, completed in COMPLETED.items():
        script = f"_AUDIT_COMPLETE=fish_source audit | source; complete -C '{typed}'"
        offered = subprocess.check_output(["fish", "--no-config", "-c", script], env=ENVIRONMENT, text=True)
        assert offered.split()[0] == completed.split()[-1]


def test_a_file_is_offered_beside_a_bundled_name():
    asking = {"_AUDIT_COMPLETE": "bash_complete", "COMP_WORDS": "audit check tang", "COMP_CWORD": "2"}
    offered = subprocess.check_output(["audit"], env=ENVIRONMENT | asking, text=True)
    assert offered.split() == ["plain,tang-2026", "plain,tango.audit"]
