import functools
import json

import pytest

from auditlang.runtime.reading.readers import Readers
from auditlang.runtime.replies import Reply
from auditlang.workflows.specs import load_spec


@pytest.fixture(scope="module")
def reader_of(tmp_path_factory):
    """The Reader of one cell of a spec's text."""
    path = tmp_path_factory.mktemp("reading") / "spec.audit"

    @functools.cache
    def reader_of(text, read="sampled", cell=0):
        path.write_text(text, encoding="utf-8")
        readers = Readers(load_spec(path).plan())
        for at in range(cell + 1):
            position = readers.position(at, read)
        return readers.made[position]

    return reader_of


@pytest.fixture(scope="module")
def says(reader_of):
    """What a reply gives: yes, no or an option's text. Without an answer, `refused` or `-`."""

    def says(reply, language="en", options="", ask='ask "Which?"', more=""):
        texts = options.split("|")
        item = 'claim c { statement "Ice is cold." one-sided }'
        if options:
            lines = (f"option o{at} {json.dumps(text, ensure_ascii=False)}" for at, text in enumerate(texts))
            item = f"choice c {{ {ask} {' '.join(lines)} }}"
        answer = reader_of(f"languages {language}\n{item}\n{more}").read(Reply("", text=reply))
        if not answer.chosen:
            return "refused" if answer.outcome == "refused" else "-"
        (key,) = answer.chosen
        return texts[int(key[1:])] if options else key

    return says
