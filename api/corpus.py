"""The corpus audit."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..lab.corpus.audit import CorpusAudit, Counting, audit_corpus
from ..workflows.specs import Spec, load_spec


def count_corpus(
    spec: str | Path | Spec,
    corpus: str | Path | Sequence[str | Path],
    counting: Counting | None = None,
    progress: Callable[[int, int], None] = lambda done, parts: None,
) -> CorpusAudit:
    """Count a spec's signals over a corpus, by script and by domain.

    `corpus` is files, folders or hf:ORG/NAME[@REVISION][/FOLDER]. `progress` is called after each part.
    """
    return audit_corpus(load_spec(spec).audit, corpus, counting or Counting(), progress)
