"""Specs in git repositories, given as git+https://HOST/REPO@REVISION#PATH.

Nothing is checked out: files are read from the commit in a bare copy in the cache. So no hook, filter,
submodule or link of the repository's can do anything.
"""

import errno
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import ClassVar, NamedTuple
from urllib.parse import unquote, urlsplit

from filelock import FileLock

from ...base.digests import digest
from ...base.errors import UsageError
from ...base.words import listed, printable
from ...compiler.project.files import BUNDLED, STD
from ..folders import INSTALLED

SCHEMES = ("https", "ssh", "file")
FETCH_SECONDS = 300
# A remote that takes longer to say where a tag is counts as out of reach.
LOOK_SECONDS = 10

_FORM = "Write git+https://HOST/REPO@REVISION, and add #PATH for a spec that is not alone at the top."
_COMMIT = re.compile(r"[0-9a-fA-F]{40}")
# Where git is run from a hook, these point into the user's own repository.
_REDIRECTING = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|\w*OBJECT_\w+|QUARANTINE_PATH)"
)


class Blob(NamedTuple):
    id: str
    size: int


@dataclass(frozen=True)
class Commit:
    """A folder of one commit. It is the compiler's `Files` for the spec in that folder."""

    label: str
    cache: Path
    id: str
    folder: PurePosixPath
    # Each plain file in the commit, by its path.
    blobs: dict[str, Blob]
    installed_std: ClassVar[bool] = True

    @property
    def origin(self) -> str:
        return f"commit {self.id}"

    def read(self, name: str, most_bytes: int) -> bytes:
        if name.startswith((STD, BUNDLED)):
            return INSTALLED.read(name, most_bytes)
        if (blob := self.blobs.get(str(self.folder / name))) is None:
            raise OSError(
                errno.ENOENT, "the commit has no such plain file (links and submodules are not read)"
            )
        if blob.size > most_bytes:
            raise OSError(errno.EFBIG, f"it is over the limit of {most_bytes:,} bytes")
        return _git(self.cache, "cat-file", "blob", blob.id)

    def path(self, name: str) -> str:
        return name if name.startswith((STD, BUNDLED)) else f"{self.label}#{self.folder / name}"

    def modules(self) -> dict[str, str]:
        return INSTALLED.modules()


class _GitError(Exception):
    """Its argument is what git said."""


def locate_in_repository(address: str) -> tuple[str, Commit]:
    """Return the name of the main file, and the folder that holds it."""
    url, revision, path = _parse(address)
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = home / "auditlang" / "git" / digest(url)
    label = f"{url}@{revision}"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "audit.lock"):
            commit = _resolve(cache, url, revision)
        listing = _git(cache, "ls-tree", "-r", "-z", "--long", commit).decode(errors="replace")
    except _GitError as error:
        hint = (
            "The revision is a tag, a branch or a commit's whole id. A branch needs the network every time."
        )
        raise UsageError(printable(f"cannot fetch {label}: {error}"), hint) from None
    except OSError as error:
        raise UsageError(f"cannot use the cache {cache}: {error.strerror}", "Set XDG_CACHE_HOME.") from None
    entries = re.finditer(r"(?:^|\0)100\d{3} blob (?P<id>\w+) +(?P<size>\d+)\t(?P<path>[^\0]*)", listing)
    blobs = {entry["path"]: Blob(entry["id"], int(entry["size"])) for entry in entries}
    main = PurePosixPath(_main_file(PurePosixPath(path), PurePosixPath(url).stem, blobs, label))
    return main.name, Commit(label, cache, commit, main.parent, blobs)


def _parse(address: str) -> tuple[str, str, str]:
    """Split a git address. No message repeats it before it is known to hold no password."""
    rest, _, path = address.removeprefix("git+").partition("#")
    try:
        parts = urlsplit(rest)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in SCHEMES or not rest.startswith(f"{parts.scheme}://"):
        raise UsageError(f"a git address begins with one of {listed(f'git+{s}://' for s in SCHEMES)}", _FORM)
    if parts.password is not None or (parts.username is not None and parts.scheme != "ssh"):
        raise UsageError(
            "a git address must hold no password or token", "Let git's credential helper give it."
        )
    if not address.isprintable() or "?" in rest or re.search(r"(^|[@\[])-", unquote(parts.netloc)):
        raise UsageError("this is no git address", _FORM)
    repository, at, revision = parts.path.rpartition("@")
    if not at:
        hint = f"{_FORM} A pack that is published on the web must be downloaded first."
        raise UsageError(f"{rest} names no revision", hint)
    if not re.fullmatch(r"\w[\w./+-]*", revision) or ".." in revision:
        raise UsageError(f"`{revision}` is no tag, branch or commit", _FORM)
    return f"{parts.scheme}://{parts.netloc}{repository}", revision, unquote(path).strip("/")


def _resolve(cache: Path, url: str, revision: str) -> str:
    """Find a revision's commit. A commit or tag is fetched once, to work offline, and a branch each time."""
    if not (cache / "HEAD").exists():
        _git(cache, "init", "--bare", "--template=")
    kept = f"refs/kept/{digest(revision)}"
    if commit := _git(cache, "for-each-ref", "--format=%(objectname)", kept).decode().strip():
        if not _COMMIT.fullmatch(revision):
            _check_tag(cache, url, revision, commit)
        return commit
    _git(cache, "fetch", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", url, revision)
    commit = _git(cache, "rev-parse", "--verify", "FETCH_HEAD^{commit}").decode().strip()
    if _COMMIT.fullmatch(revision) and commit != revision.lower():
        raise _GitError(f"it gave the commit {commit}")
    _git(cache, "update-ref", f"refs/kept/{digest(commit)}", commit)
    if b"\ttag '" in (cache / "FETCH_HEAD").read_bytes():
        _git(cache, "update-ref", kept, commit)
    return commit


def _check_tag(cache: Path, url: str, tag: str, commit: str) -> None:
    """Refuse a tag that has moved. People who name one tag expect one spec."""
    try:
        # An annotated tag is listed twice, and the line that ends in ^{} has its commit.
        listing = _git(cache, "ls-remote", "--tags", "--", url, tag, f"{tag}^{{}}", seconds=LOOK_SECONDS)
    except _GitError:
        return
    refs = {
        ref: id
        for id, _, ref in (line.partition("\t") for line in listing.decode(errors="replace").splitlines())
    }
    ref = f"refs/tags/{tag.removeprefix('refs/').removeprefix('tags/')}"
    if (now := refs.get(f"{ref}^{{}}") or refs.get(ref)) != commit:
        change = f"moved to {now}" if now else "been deleted"
        raise UsageError(
            printable(f"the tag {tag} of {url} has {change}. It was at {commit}"),
            f"Name the commit that you mean in place of the tag, or delete {cache} to forget the old one.",
        )


def _main_file(path: PurePosixPath, repository: str, blobs: dict[str, Blob], label: str) -> str:
    for name in (str(path), str(path / f"{path.name or repository}.audit")):
        if name in blobs:
            return name
    specs = [name for name in blobs if name.endswith(".audit")]
    found = [name for name in specs if PurePosixPath(name).parent == path]
    if len(found) != 1:
        hint = f"Name the main file after a #. It has {listed(specs) or 'no .audit file'}."
        raise UsageError(printable(f"{label} has no one spec at `{path}`"), printable(hint))
    return found[0]


def _git(cache: Path, *arguments: str, seconds: float | None = None) -> bytes:
    seconds = seconds or FETCH_SECONDS
    settings = (
        f"core.hooksPath={os.devnull}",
        "gc.auto=0",
        "maintenance.auto=false",
        "fetch.fsckObjects=true",
    )
    command = ["git", f"--git-dir={cache}", *(word for setting in settings for word in ("-c", setting))]
    environment = {name: value for name, value in os.environ.items() if not _REDIRECTING.fullmatch(name)}
    environment |= {"GIT_ALLOW_PROTOCOL": ":".join(SCHEMES), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    try:
        done = subprocess.run(
            [*command, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            timeout=seconds,
        )
    except FileNotFoundError:
        raise UsageError("a spec in a repository needs git", "Install git, or use a pack.") from None
    except subprocess.TimeoutExpired:
        raise _GitError(f"it took more than {seconds} s") from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines() or ["git failed"]
        raise _GitError(lines[0].removeprefix("fatal: ")[:300])
    return done.stdout
