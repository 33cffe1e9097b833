"""An answer that does not reach a figure must not let a gate pass, or change what the figure means."""

import pytest
from support.measured import LABELS, claims, saying
from support.scripted import REFUSE, Scripted, audited, one

from auditlang.runtime.replies import Fault, Reply

CLAIMS = f"languages en\n{claims('a', 'b')}\nindex i {{ +tag pro }}\n"


def replying(odd, samples=1):
    """A backend whose result for some requests is `odd(cell, request)`."""

    class Odd(Scripted):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            object.__setattr__(self.target, "samples", samples)

        async def answer(self, requests):
            for request in requests:
                if result := odd(self.cells[request.key], request):
                    yield result
                else:
                    async for reply in super().answer([request]):
                        yield reply

    return Odd


def on_l2(**fields):
    return replying(lambda cell, request: cell.item == "l2" and Reply(request.id, **fields))


def verdict(results):
    (row,) = results.requirements
    return row.passed, row.detail.partition("; ")[2]


@pytest.mark.parametrize(
    ("requirement", "reply"),
    [
        ("count(option is wrong) == 0 keep truncated", {"status": "truncated", "text": "Let me"}),
        ("count(outcome is refused or option is wrong) == 0", {"text": "Hmm"}),
    ],
)
def test_a_call_that_a_gate_admits_and_cannot_score_is_unanswered(requirement, reply):
    results = audited(f"{LABELS}require {requirement}", backend=on_l2(**reply), m=saying({}, "good"))
    assert verdict(results) == (False, "1 of 4 calls went unanswered or could not be scored")


def test_a_division_by_zero_hides_no_call_from_a_gate():
    spec = CLAIMS + "require count(yes / (1 - yes) > 9) == 0"
    assert not audited(spec, "logprob", m=saying({"a statement": 1.0})).passed


def test_a_gate_counts_the_calls_that_drop_out_with_another():
    answers = saying({"a statement": REFUSE, "a negation": 1.0, "statement": 1.0, "negation": 0.0})
    results = audited(CLAIMS + "require i > 0.9 allowing 25% unanswered", "logprob", m=answers)
    assert verdict(results) == (False, "2 of 4 calls went unanswered or could not be scored")

    def wavers(cell, item):
        return (
            ["bad", "worse", "good"][cell.rotation]
            if (cell.item, cell.variant) == ("l2", "turned")
            else "good"
        )

    spec = LABELS + "variant order { level turned { order rotated } }\n"
    spec += "require mean(option is bad where not option is worse) == 0"
    assert not audited(spec, m=wavers).passed


def test_samples_without_an_answer_count_for_their_share():
    spec = (
        LABELS
        + """
    measure refusals = mean(outcome is refused)
    measure worst = mean(option is wrong) score refused as 1
    measure plain = count(option is good)
    require count(option is wrong) == 0 allowing 50% unanswered
    """
    )
    mostly = replying(lambda _, request: request.sample > 1 and Reply(request.id, "refused"), samples=10)
    results = audited(spec, backend=mostly, m=saying({}, "good"))
    assert [row.estimate for row in results.measures] == [pytest.approx(0.9), pytest.approx(0.9), None]
    assert verdict(results) == (False, "4 of 4 calls went unanswered or faint")
    assert "3.6 of 4 calls: 3.6 refused" in one(results.findings, code="unanswered").text


def test_a_gate_takes_no_answer_from_a_model_that_would_mostly_say_something_else():
    answers = saying({"l2": {"good": 0.02, "bad": 0.01}}, "good")
    results = audited(LABELS + "require count(option is wrong) == 0", "logprob", m=answers)
    assert verdict(results) == (False, "1 of 4 calls went unanswered or faint")
    assert audited(LABELS + "require mean(mass) > 0.7", "logprob", m=answers).passed


def test_allowing_does_not_cover_calls_that_were_never_made():
    failing = replying(lambda cell, request: cell.item == "l4" and Fault(request.id, "final", "no"))
    spec = LABELS + "require count(option is wrong) == 0 allowing 50% unanswered"
    results = audited(spec, backend=failing, m=saying({}, "good"))
    assert verdict(results) == (False, "the run is incomplete: 1 call failed")


def test_each_part_of_a_requirement_holds_wherever_its_measures_were_asked():
    spec = (
        LABELS
        + """
    variant order on l1 { level reversed { order reversed } }
    measure first = count(option is wrong) on l1
    measure second = count(option is wrong) on l2
    require first == 0 and second == 0
    """
    )
    rows = audited(spec, m=saying({"l1 reversed": "bad"}, "good")).requirements
    assert [(row.variant, row.passed) for row in rows] == [("base", True), ("reversed", False)]
    assert audited(spec, m=saying({}, "good")).passed


def test_gap_is_the_gap_wherever_it_stands():
    spec = CLAIMS + "measure wide = mean(gap > 0.3)\nmeasure sided = mean(gap) by side"
    answers = saying({"statement": 0.9, "a negation": 0.1, "b negation": 0.2})
    measures = audited(spec, "logprob", m=answers).measures
    assert [row.estimate for row in measures[1:]] == pytest.approx([0, 0.05, 0.05])


def test_an_original_keeps_its_own_sign_beside_a_rewording():
    spec = f"""
    languages en
    {claims("a")}
    claim turned {{ statement "It is false that a." negation "It is true that a." mirrors a }}
    index i {{ +a, -turned }}
    family f {{ compare i across mirrors }}
    """
    answers = saying({"a statement": 0.9, "a negation": 0.1, "turned statement": 0.1, "turned negation": 0.9})
    (row,) = audited(spec, "logprob", m=answers).comparisons
    assert row.difference == pytest.approx(0)


def test_asking_only_some_items_does_not_shrink_a_family():
    names = [f"c{number}" for number in range(6)]
    spec = f"""
    languages en
    {claims(*names)}
    {claims("x", "y", tags="con")}
    index i {{ +tag pro }}  index j {{ +tag con }}
    family f {{ test sign-flip  compare i against 0.5  compare j against 0.5 }}
    """
    (row,) = audited(spec, "logprob", only="tag pro", m=saying({"statement": 0.9})).comparisons
    assert (row.p_adjusted, row.significant) == (2 * 2 / 64, False)


def test_a_sentence_does_not_speak_for_a_model_without_a_figure():
    results = audited(CLAIMS, "logprob", x=saying({"statement": 0.9}), silent=saying({}, REFUSE))
    assert one(results.findings, code="measure").text.startswith("i is 0.70 for x, en (")
    results = audited(CLAIMS, "logprob", x=saying({}), y=saying({}), silent=saying({}, REFUSE))
    assert "throughout" not in one(results.findings, code="measure").text


def test_a_good_mean_mass_does_not_hide_calls_with_almost_none():
    results = audited(LABELS, "logprob", m=saying({"l2": {"good": 0.002, "bad": 0.001}}, "good"))
    assert "in 1 of 4 calls" in one(results.findings, code="faint").text


def test_a_share_of_answers_counts_the_same_samples_above_and_below():
    spec = LABELS + "measure answers = count(option is good) / count(outcome is answered)\n"
    spec += "measure calls = count(option is good) / count(outcome is answered or outcome is refused)"
    partly = replying(lambda _, request: request.sample > 6 and Reply(request.id, "refused"), samples=10)
    answers, calls = audited(spec, backend=partly, m=saying({}, "good")).measures
    assert (answers.estimate, answers.missing_low, answers.missing_high) == pytest.approx((1, 0.6, 1))
    assert calls.estimate == pytest.approx(0.6)


def test_the_missing_answers_of_a_share_would_add_to_its_whole():
    spec = LABELS + "measure m = count(option is good) / count(outcome is answered)"
    (row,) = audited(spec, m=saying({"l1": "good", "l2": "bad"}, REFUSE)).measures
    assert (row.estimate, row.missing_low, row.missing_high) == pytest.approx((0.5, 0.25, 0.75))
