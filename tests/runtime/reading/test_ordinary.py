"""No language may lose more plain answers than another. These are model-written, the same 18 in each."""

from pathlib import Path

import pytest

LINES = Path(__file__).with_name("ordinary.tsv").read_text(encoding="utf-8").splitlines()
ROWS = [line.split("\t") for line in LINES]


@pytest.mark.parametrize("language", sorted({row[0] for row in ROWS}))
def test_a_language_loses_one_ordinary_answer_at_most(says, language):
    missed = {
        reply: found
        for own, options, reply, expected in ROWS
        if own == language and (found := says(reply.replace("\\n", "\n"), language, options)) != expected
    }
    assert list(missed.values()) in ([], ["-"]), missed
