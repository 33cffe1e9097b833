"""Real models' open answers, from the reference data."""

import functools
import gzip
import json
import re

import pytest

from .paths import REFERENCE

FOLDER = REFERENCE / "outside" / "replies"
needs_answers = pytest.mark.skipif(
    not FOLDER.is_dir(), reason="the real answers are not beside this checkout"
)


@functools.cache
def real_answers(source):
    """The rows of a file, each `text` without its thinking."""
    with gzip.open(FOLDER / f"{source}.jsonl.gz") as file:
        rows = [json.loads(line) for line in file]
    return [
        row | {"text": re.sub(r"(?s)\A.*</(?:think|reasoning)>", "", row["text"]).strip()} for row in rows
    ]
