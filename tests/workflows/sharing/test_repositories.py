import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support.runs import run
from support.sharing import STUDY, respondent, write

from auditlang.api import UsageError, execute, load_spec, pack, report


def git(*words):
    command = ["git", "-C", "repo", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit():
    git("add", "--all")
    git("commit", "--message=Change")
    return git("rev-parse", "HEAD")


@pytest.fixture
def url(folder):
    write(path="repo/study.audit")
    git("init", "--initial-branch=main")
    commit()
    git("tag", "--annotate", "v1", "--message=One")
    return f"git+{(folder / 'repo').as_uri()}"


def version(address):
    return load_spec(address).audit.about["version"]


def test_a_tag_or_commit_is_fetched_once_and_a_branch_each_time(url):
    first = git("rev-parse", "HEAD")
    write(STUDY, "1.0.0", "2.0.0", path="repo/study.audit")
    commit()
    assert [version(f"{url}@{revision}") for revision in (first, "v1", "main")] == ["1.0.0", "1.0.0", "2.0.0"]
    write(STUDY, "1.0.0", "3.0.0", path="repo/study.audit")
    last = commit()
    assert version(f"{url}@main") == "3.0.0"
    shutil.rmtree("repo")
    assert [version(f"{url}@{revision}") for revision in (first, "v1", last)] == ["1.0.0", "1.0.0", "3.0.0"]
    with pytest.raises(UsageError, match="cannot fetch"):
        version(f"{url}@main")


def test_a_commit_packs_as_its_folder_does_and_can_be_the_registration(url):
    assert pack(f"{url}@v1", "a.auditpack").sha256 == pack("repo/study.audit", "b.auditpack").sha256
    path = execute(f"{url}@v1", respondent, samples=1).path
    registration = report(path, registered=f"{url}@v1").registration
    assert (registration["origin"], registration["exploratory"]) == (f"commit {git('rev-parse', 'HEAD')}", 0)


def test_a_path_picks_one_spec_among_several(url):
    write('use "all parts/part.audit"', path="repo/specs/two/two.audit")
    write(path="repo/specs/two/all parts/part.audit")
    write(path="repo/other.audit")
    address = f"{url}@{commit()}"
    assert json.loads(run("compile", f"{address}#specs/two", "--json").stdout)["name"] == "two"
    assert "`specs/two/two.audit`" in run("check", address).output


def test_no_link_submodule_hook_or_filter_is_followed(url, folder, monkeypatch):
    write("id\nsecret\n", path="private.csv")
    Path("repo/link.csv").symlink_to(folder / "private.csv")
    write(STUDY + '\ntable a from "link.csv"\ntable b from "sub/x.csv"', path="repo/study.audit")
    write("* filter=marks\n", path="repo/.gitattributes")
    git("add", "--all")
    git("update-index", "--add", "--cacheinfo", f"160000,{git('rev-parse', 'HEAD')},sub")
    git("commit", "--message=Links")
    Path(write(f"#!/bin/sh\ntouch {folder}/ran\n", path="hooks/reference-transaction")).chmod(0o755)
    write(f'[core]\nhooksPath = {folder}/hooks\n[filter "marks"]\nsmudge = touch {folder}/ran', path="config")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "config"))
    assert run("check", f"{url}@main").output.count("links and submodules are not read") == 2
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("URL", "names no revision"),
        ("URL@--upload-pack=touch", "is no tag, branch or commit"),
        ("URL@main:refs/heads/x", "is no tag, branch or commit"),
        ("URL@+main", "is no tag, branch or commit"),
        ("URL@v9", "cannot fetch"),
        ("URL@v1#../study.audit", "has no one spec"),
        ("git+ext::touch ran@v1", "begins with one of"),
        ("ext::touch ran@v1", "begins with one of"),
        ("git+file://-oOption/repo@v1", "is no git address"),
        ("git+file://me:hunter2@/repo@v1", "no password"),
    ],
)
def test_a_bad_address_is_refused(url, address, message):
    result = run("check", address.replace("URL", url))
    assert (result.exit_code, message in result.output, "hunter2" in result.output) == (2, True, False)
    assert not Path("ran").exists()


@pytest.mark.parametrize("kind", [[], ["--annotate", "--message=Two"]])
def test_a_tag_that_has_moved_or_gone_is_noticed(url, kind):
    first = git("rev-parse", "HEAD")
    assert version(f"{url}@v1") == version(f"{url}@v1") == "1.0.0"
    write(STUDY, "1.0.0", "2.0.0", path="repo/study.audit")
    second = commit()
    git("tag", "--force", *kind, "v1")
    with pytest.raises(UsageError, match=f"moved to {second}. It was at {first}"):
        version(f"{url}@v1")
    git("tag", "--delete", "v1")
    with pytest.raises(UsageError, match="been deleted"):
        version(f"{url}@v1")
    assert (version(f"{url}@{first}"), version(f"{url}@{second}")) == ("1.0.0", "2.0.0")
