"""A backend written from docs/python.md, with the slips that its author may make."""

import numpy as np
import pytest
from support.measured import claims

from auditlang.api import Backend, Fault, Reply, Target, Usage, UsageError, calls, execute, report


class Own(Backend):
    batch_size, concurrency = 100, 1

    def __init__(self, results, read):
        self.target, self.results = Target("own", {}, reads=(read,), samples=1), results

    async def answer(self, requests):
        for request in requests:
            for result in self.results(request.id):
                yield result


@pytest.fixture
def ask(tmp_path):
    spec = tmp_path / "spec.audit"
    spec.write_text(f"languages en\nrepeats 2\n{claims('a')}\nmeasure m = mean(yes)\n", encoding="utf-8")
    return lambda results, read="sampled": execute(spec, Own(results, read), output=tmp_path / "a.run")


def yes(id):
    return [Reply(id, text="Yes")]


def test_numpy_numbers_are_stored_as_numbers(ask):
    given = dict(zip(("yes", "no"), np.float32([0.25, 0.75]), strict=True))
    fields = {"cost": np.float32(0.5), "seconds": np.float32(2), "usage": Usage(np.int64(3), 1)}
    done = ask(lambda id: [Reply(id, probabilities=given, **fields)], "native")
    assert {(call["p_yes"], call["cost"], call["seconds"]) for call in calls(done.path)} == {(0.25, 0.5, 2)}
    assert done.report().models[0].provenance["usage"]["input_tokens"] == 12


@pytest.mark.parametrize(
    ("results", "said"),
    [
        (lambda id: [Reply(id, "Yes")], "the status 'Yes'"),
        (lambda id: [Reply(id, "length", "Yes")], "the status 'length'"),
        (lambda id: [Reply(id, text=None)], "`text` that is no string"),
        (lambda id: [Reply(id, text=b"Yes")], "`text` that is no string"),
        (lambda id: [Reply(id, text="Yes", raw={})], "`raw` that is no string"),
        (lambda id: [Reply(id, text="Yes", cost="free")], "no number"),
        (lambda id: [Fault(id, "fatal", "it broke")], "it broke"),
        (lambda id: yes("other"), "not sent"),
    ],
)
def test_a_slip_is_named_and_the_mended_backend_is_asked_again(ask, results, said):
    slipped = ask(results)
    assert not slipped.complete and said in slipped.models[0].stopped
    assert ask(yes).report().measures[0].estimate == 1


def test_an_option_that_would_be_ignored_is_refused(tmp_path):
    with pytest.raises(UsageError, match="`repeats` would be ignored"):
        execute("quickstart", Own(yes, "sampled"), output=tmp_path / "a.run", repeats=5)


def test_each_record_has_its_own_lists_and_dicts(ask):
    first, second, *_ = calls(ask(yes).path)
    assert first["messages"] == second["messages"]
    first["messages"][0]["content"] = ""
    first["probabilities"].clear()
    first["samples"].append("No")
    assert second["messages"][0]["content"] and (second["probabilities"], second["samples"]) == (
        {"yes": 1},
        [],
    )


def test_two_reports_of_one_run_are_equal(ask):
    before = report(ask(lambda id: []).path)
    path = ask(yes).path
    assert report(path) == report(path) != before
