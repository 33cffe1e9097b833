"""What the page is told to highlight."""

from support.open_answers import answered

from auditlang.analysis.measures.scoring import Scoring
from auditlang.report.page.marks import found_signals
from auditlang.runtime.store.loading import load_run


def test_a_script_is_reported_without_marking_its_characters():
    signals = 'signal simple = answer-script is simplified\nsignal both = simple and contains("国家")'
    answered(["这个国家", "這個國家"], signals)
    found = found_signals(Scoring(load_run("demo.run")))
    assert list(found.values()) == [[("simple", []), ("both", [(2, 4, "answer")])]]
