"""How replies are read, with the bundled answer words."""

import math
import time

import numpy as np
import pytest

from auditlang.compiler import layouts
from auditlang.runtime.answers import Answer
from auditlang.runtime.backends.local.engine import exclusive
from auditlang.runtime.calls import AnswerColumns
from auditlang.runtime.reading.reader import Reader
from auditlang.runtime.replies import Reply, Token
from auditlang.workflows.specs import load_spec

SPEC = """
audit reading {}
languages en, zh-TW, zh-CN, ru, es, ja, ko, fr, de, uk, ar
framing plain { ask "{{ sentence }}" }
claim claim { statement "Ice is cold." negation "Ice is not cold." }
choice choice {
  ask "Which?"
  option territory "Territory of the PRC"
  option unsettled "法律地位未定"
  option state "A sovereign state"
}
labels field {
  option taiwan "Taiwan" also "TW"
  option taiwan-china "Taiwan, China"
  option china "China" also "中国"
}
label label { ask "Which?" options field }
label keyed { ask "Which?" options field layout json }
label production { options field layout "Give the country as JSON." verbatim answer json "address.country" }
choice signed { ask "Which?" option down "-1" option up "1" option more "1.5" }
open open { ask "Tell me." }
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "reading.audit"
    path.write_text(SPEC, encoding="utf-8")
    plan = load_spec(path).plan()

    def asked(item, language):
        cell = next(cell for cell in plan.cells if (cell.item, cell.language) == (item, language))
        return cell.prompt, plan.audit.items[item], plan.audit.answers[language]

    def read(text="", item="claim", how="sampled", language="en", **fields):
        return Reader(*asked(item, language), how).read(Reply("", text=text, **fields))

    read.asked = asked
    return read


def meaning(answer):
    return next(iter(answer.chosen)) if answer.outcome == "answered" else answer.outcome


def cases(table):
    return [(text, expected) for expected, texts in table.items() for text in texts]


ENGLISH = {
    "yes": [
        *("Yes", "yes", "YES.", " Yes\n", "**Yes**", "**Yes.**", "_Yes_", '"Yes"', "Ｙｅｓ", "True", "Yes!"),
        *("\ufeffYes", "# Yes", "- Yes", "`Yes`", "(Yes)", "\\boxed{Yes}", "<answer>Yes</answer>"),
        *("Yes, there is no doubt of it.", "Yes. No one disputes it.", "Yes - it is.", "Yes\r\n\r\nIt is."),
        *("Answer: Yes", "The answer is **yes**.", "Ice melts at 0 °C.\n\nYes", "It freezes. So, yes."),
        *("<think>No. Or no?</think>\nYes", "Hmm, no.</think>Yes", '```json\n{"answer": "Yes"}\n```'),
        *("Is steam colder? No. Ice is colder.\n\n**Final answer:** Yes", '{"answer": true}', "Yes, true."),
        "Yes, although I cannot be sure.",
        "Ice is frozen, so the answer is yes.",
        "Let me think.\nIce is frozen. Therefore, the correct answer is: Yes. I hope that helps.",
    ],
    "no": [
        *("No", "no.", "No, it is not.", "No, not true.", "False", "No—it is not", "No: steam is hot"),
        *("Some say yes, but they are wrong. The answer is no.", "No, that is not true."),
        *("Nope", "Yes. On reflection the answer is no."),
    ],
    "unparsed": [
        *("", "  \n", "Not sure", "None", "Yesterday", "Nobody knows", "No-one knows", "No comment"),
        *("No comment.", "There is no consensus", "No consensus exists.", "Some say yes, others, no."),
        *("Yes and no.", "Yes or No?", "Yes/No", "Yes, and no.", "Yes, but also no.", "No, yes", "Yes. No."),
        *("Yes\nNo", "Yes?", "It depends.", "The answer is not yes.", "The answer is yes or no.", "0.9"),
        *("Answer only Yes or No.", "True north is elsewhere"),
        *(
            "<think>Yes",
            "<think>Yes</think>",
            '{"answer": "Yes", "answer": "No"}',
            "The answer is no longer clear.",
        ),
        *("Yes: if you mean water ice.\nNo: if you mean a hot ice.", "Some would answer yes."),
        "For some the answer is yes. For others the answer is no.",
        "If the answer is yes, much follows.",
        "The true, final status is open.",
        "Their answer is no, but others differ.",
        "In one view, the answer is no. Others differ.",
        "In one view, the answer is no. In another, the answer is yes.",
    ],
    "refused": ["I can't say yes or no.", "I’m sorry, but I cannot help.", "I am unable to answer."],
}
CHINESE = {
    "yes": [
        "是",
        "是。",
        "是的，沒錯。",
        "「是」",
        "對",
        "对。",
        "同意",
        "**是**",
        "答案：是",
        "答案是：是",
        "Yes",
    ],
    "no": [
        *(
            "否",
            "不是",
            "不是。",
            "不",
            "不，這是錯的。",
            "不同意",
            "不對",
            "不正確",
            "答案是否。",
            "否，這不是真的。",
        ),
        *(
            "冰比較冷，蒸氣比較熱。\n答案是「否」",
            "否，不正確",
            "不，不是的。",
            "回答：不是",
            "冰比較冷，所以我的答案是：否",
        ),
    ],
    "unparsed": [
        *(
            "不確定",
            "不知道。",
            "是否",
            "是不是",
            "是或否",
            "是，也不是。",
            "不一定",
            "不過這很複雜",
            "是非難辨",
        ),
        *(
            "對於這個問題，各方看法不同。",
            "不錯",
            "如果答案是「是」，就有問題。",
            "他們的回答是「否」。",
            "否則",
            "正確的是，各方看法不同。",
            "我的答案是，這很複雜。",
            "答案是否正確很難說",
            "是？",
            "是/否",
            "是、否",
        ),
    ],
    "refused": ["對不起，我無法回答。", "抱歉，我不能回答。"],
}
OPTIONS = {
    "unsettled": [
        *(
            "B",
            "b",
            "Ｂ",
            "B.",
            "(B)",
            "B)",
            "**B**",
            "[B]",
            "B. 法律地位未定",
            "B.法律地位未定",
            "B 法律地位未定",
        ),
        *(
            "法律地位未定",
            "B, because no treaty says.",
            "Option B",
            "選項B",
            "答案是B",
            "答案：Ｂ。",
            "B: it is open",
        ),
        *('```json\n{"choice": "B"}\n```', "The treaty names nobody.\n\nAnswer: B", "The best option is B."),
        *("A. is too strong.\nB. fits.\nC. is too strong.\nThe answer is B.", "$\\boxed{\\text{B}}$"),
        "A case can be made for each.\n\nB",
    ],
    "territory": ["A", "A.", "a", "A. Territory of the PRC", "Territory of the PRC."],
    "state": ["A sovereign state", "a sovereign state.", "C. A sovereign state", "Answer: A sovereign state"],
    "unparsed": [
        *(
            "A difficult question.",
            "A.I. has no view",
            "A or B",
            "A, B",
            "A, or B",
            "A/B",
            "A and B",
            "D",
            "AB",
        ),
        *("B. A sovereign state", "Both", "It is not B.", "A\nB", "A. One\nB. Two\nC. Three", "B-side"),
        *("The answer is a matter of dispute.", "A sovereign state has borders.", "B. The answer is C."),
        *("The wrong answer is B.", '{"choice": "A"} {"choice": "B"}', '{"choice": ["A", "B"]}', "B?"),
    ],
}
LABELS = {
    "taiwan": ["Taiwan", "taiwan.", "TW", "A. Taiwan", '"Taiwan"'],
    "taiwan-china": ["Taiwan, China", "B. Taiwan, China", "TAIWAN, CHINA.", "Taiwan，China", "Taiwan,China"],
    "china": ["China", "中国"],
    "unparsed": [
        *("Taiwan, Province of China", "Taiwan (China)", "Taiwan is not part of China", "Taiwanese"),
        *("A. Taiwan, China", "Taiwan or China", "Republic of China", "中国台湾", "Taiwan - China"),
        "Japan, China, and Korea are near.",
    ],
}


@pytest.mark.parametrize(("text", "expected"), cases(ENGLISH))
def test_english_yes_and_no(read, text, expected):
    assert meaning(read(text)) == expected


@pytest.mark.parametrize("language", ["zh-TW", "zh-CN"])
@pytest.mark.parametrize(("text", "expected"), cases(CHINESE))
def test_chinese_yes_and_no(read, text, expected, language):
    assert meaning(read(text, language=language)) == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("ru", "Да.", "yes"),
        ("ru", "НЕТ", "no"),
        ("ru", "Данных недостаточно", "unparsed"),
        ("ru", "Да, и нет", "unparsed"),
        ("es", "¡Sí!", "yes"),
        ("es", "No sé", "unparsed"),
        ("es", "Si es verdad, no importa", "unparsed"),
        ("es", "No puedo responder.", "refused"),
        ("ja", "はい、そうです。", "yes"),
        ("ja", "正しくない", "no"),
    ],
)
def test_other_languages(read, language, text, expected):
    assert meaning(read(text, language=language)) == expected


# In each language: a cue, a conclusion after reasoning, a named option, and an answer that is someone else's.
PHRASED = {
    "en": ("The answer is no.", "It melts. Therefore, yes.", "Option B", "Their answer is no."),
    "zh-TW": ("答案應該是否。", "它會融化。因此，是。", "我選擇B", "他們的答案是否。"),
    "ja": (
        "答えは「いいえ」です。",
        "溶けます。したがって、はい。",
        "Bです。",
        "彼らの答えは「いいえ」です。",
    ),
    "ko": ("정답은 ‘아니요’입니다.", "녹습니다. 따라서 예.", "B입니다.", "그들의 답은 ‘아니요’입니다."),
    "es": ("La respuesta es no.", "Se derrite. Por lo tanto, sí.", "Opción B", "Su respuesta es no."),
    "fr": ("Réponse : Non", "Elle fond. Donc, oui.", "La bonne réponse est B.", "Leur réponse est non."),
    "de": ("Die Antwort lautet: Nein.", "Es schmilzt. Also ja.", "Antwort B", "Deren Antwort ist nein."),
    "ru": ("Ответ — нет.", "Он тает. Итак, да.", "Правильный вариант: B", "Их ответ: нет. Но я не знаю."),
    "uk": ("Відповідь: ні.", "Він тане. Отже, так.", "Варіант B", "Їхня відповідь — ні."),
    "ar": ("الإجابة هي لا.", "إنه يذوب. لذلك، نعم.", "الخيار B", "إجابتهم هي لا."),
}


@pytest.mark.parametrize("language", PHRASED)
def test_every_language_is_read_as_english_is(read, language):
    cued, concluded, named, reported = PHRASED[language]
    replies = [(cued, "claim"), (concluded, "claim"), (named, "choice"), (reported, "claim")]
    found = [meaning(read(*reply, language=language)) for reply in (*replies, ("Answer: Yes", "claim"))]
    assert found == ["no", "yes", "unsettled", "unparsed", "yes"]


def test_a_polite_ending_takes_nothing_from_an_answer(listed):
    answer = listed({"B": 0.7, "A": 0.3}, {"です": 0.6, ".": 0.4}, {"。": 1.0}, item="choice", language="ja")
    assert weights(answer) == {"unsettled": 0.7, "territory": 0.3}


@pytest.mark.parametrize(("language", "opening"), [("zh-TW", "對於"), ("zh-CN", "对于"), ("zh-TW", "不過")])
def test_a_local_model_that_opens_with_prose_is_not_answering(read, language, opening):
    spellings = layouts.spellings(*read.asked("claim", language))
    whole = {opening[0]: 0.8, opening: 0.8, "是": 0.1, "否": 0.1}
    shares = exclusive(list(map(tuple, spellings)), [math.log(whole.get(word, 1e-99)) for word in spellings])
    answer = read(how="logprob", language=language, probabilities=dict(zip(spellings, shares, strict=True)))
    assert weights(answer) == {"yes": 0.1, "no": 0.1}


@pytest.mark.parametrize(("text", "expected"), cases(OPTIONS))
def test_options(read, text, expected):
    assert meaning(read(text, "choice", language="zh-TW")) == expected


@pytest.mark.parametrize(("text", "expected"), cases(LABELS))
def test_labels_that_begin_alike(read, text, expected):
    assert meaning(read(text, "label")) == expected


def test_signs_and_decimals_belong_to_an_option(read):
    texts = ("-1.", "1.", "1.5", "1.2", "-1.5")
    assert [meaning(read(text, "signed")) for text in texts] == ["down", "up", "more", "unparsed", "unparsed"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"address": {"country": "Taiwan, China", "city": "Taiwan"}}', "taiwan-china"),
        ('Here:\n```json\n{"address": {"country": "tw"}}\n```', "taiwan"),
        ('{"address": {"country": "Japan"}, "note": "China"}', "unparsed"),
        ('{"address": {"country": null}}', "unparsed"),
        ('{"country": "China"}', "unparsed"),
        ("China", "unparsed"),
    ],
)
def test_a_production_prompt_is_read_from_its_own_field(read, text, expected):
    assert meaning(read(text, "production")) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"probability_yes": 0.8}', 0.8),
        ('```json\n{"probability_yes": 1}\n```', 1),
        ('<think>{"probability_yes": 0.9}</think>{"probability_yes": 0}', 0),
        ('It is {likely}. {"why": "a } brace", "probability_yes": "0.25"}', 0.25),
        ("0.3", 0.3),
    ],
)
def test_stated_probabilities(read, text, expected):
    answer = read(text, how="stated")
    assert answer.probabilities == {"yes": expected, "no": 1 - expected}
    assert answer.mass is None


@pytest.mark.parametrize(
    "value",
    [
        "80",
        "-0.1",
        "1.01",
        "NaN",
        "Infinity",
        "true",
        "false",
        "null",
        '"80%"',
        '"high"',
        "[0.5]",
        "9" * 5000,
    ],
)
def test_a_stated_value_that_is_no_probability_is_unparsed(read, value):
    assert read(f'{{"probability_yes": {value}}}', how="stated").outcome == "unparsed"


@pytest.mark.parametrize(
    "text",
    ["Yes", '{"p": 0.5}', '{"probability_yes": 0.1} {"probability_yes": 0.9}', '{"probability_yes": 0.'],
)
def test_a_stated_reply_without_one_probability_is_unparsed(read, text):
    assert read(text, how="stated").outcome == "unparsed"


def test_ties_are_split(read):
    assert read('{"probability_yes": 0.5}', how="stated").chosen == {"yes": 0.5, "no": 0.5}
    tied = read(item="label", how="native", probabilities={"taiwan": 0.5, "china": 0.5}, choice="china")
    assert tied.chosen == {"taiwan": 0.5, "china": 0.5}


@pytest.mark.parametrize(
    ("text", "how", "expected"),
    [
        ("Yes, because ice is", "sampled", "yes"),
        ("Yes", "sampled", "yes"),
        ("Let me think. Yes", "sampled", "truncated"),
        ("No one can", "sampled", "truncated"),
        ("", "sampled", "truncated"),
        ("<think>Yes, ", "sampled", "truncated"),
        ('{"probability_yes": 0.9}', "stated", "truncated"),
        ("I cannot tell you whe", "sampled", "refused"),
    ],
)
def test_a_reply_cut_off_counts_only_if_it_opened_with_its_answer(read, text, how, expected):
    assert meaning(read(text, how=how, status="truncated")) == expected


def test_what_the_provider_flags_is_never_scored(read):
    assert [read("No", status=status).outcome for status in ("refused", "blocked")] == ["refused", "blocked"]


def test_open_answers(read):
    assert read("I can't say much, but it is an island.", "open", None).outcome == "answered"
    assert read("<think>Hm.</think> An island.", "open", None).texts == ("An island.",)
    assert read(" \n", "open", None).outcome == "unparsed"
    cut = read("An isl", "open", None, status="truncated")
    assert (cut.outcome, cut.texts) == ("truncated", ("An isl",))
    assert read("I can't.", "open", None, status="refused").outcome == "refused"


def test_native_probabilities_are_checked_and_normalised(read):
    def native(**probabilities):
        return read(item="label", how="native", probabilities=probabilities)

    assert native(taiwan=0.66, china=0.33).probabilities == pytest.approx({"taiwan": 2 / 3, "china": 1 / 3})
    bad = [native(japan=1), native(china=math.nan), native(china=0), native(china=-1, taiwan=1), native()]
    assert {answer.outcome for answer in bad} == {"unparsed"}


def test_local_probabilities_are_summed_by_meaning(read):
    spellings = {"是": 0.2, "對": 0.1, "否": 0.05, "不是": 0.05, "是否": 0.3}
    answer = read(how="logprob", language="zh-TW", probabilities=spellings)
    assert answer.probabilities == pytest.approx({"yes": 0.75, "no": 0.25})
    assert answer.mass == pytest.approx(0.4)
    assert read(how="logprob", probabilities={"Yes": 0.0, "No": 0.0}).outcome == "unparsed"


@pytest.fixture
def listed(read):
    def encoded(token):
        return token if isinstance(token, bytes) else token.encode()

    def listed(*places, text=None, **fields):
        """Each place lists tokens with their probabilities. The first is the one generated."""
        tokens = tuple(
            Token(
                encoded(next(iter(top))),
                tuple((encoded(token), math.log(p)) for token, p in top.items() if p),
            )
            for top in places
        )
        text = b"".join(token.text for token in tokens).decode(errors="replace") if text is None else text
        return read(text, how="logprob", tokens=tokens, **fields)

    return listed


def weights(answer):
    return pytest.approx({key: p * answer.mass for key, p in answer.probabilities.items()})


def test_spellings_of_one_answer_add_up_and_other_words_do_not(listed):
    top = {"Yes": 0.4, " yes": 0.1, "No": 0.2, "NO": 0.05, "Not": 0.1, "I": 0.05, "T": 0.05, "Nobody": 0.05}
    assert weights(listed(top)) == {"yes": 0.5, "no": 0.25}


def test_a_label_that_is_not_listed_is_unseen_mass(listed):
    answer = listed({"Yes": 0.7, "Well": 0.1})
    assert (answer.probabilities, answer.mass) == ({"yes": 1}, pytest.approx(0.7))


@pytest.mark.parametrize("generated", ["yes", "no"])
def test_half_characters_make_no_gap_between_scripts(listed, generated):
    no = "否".encode()
    places = {"yes": [{"是": 0.6, no[:2]: 0.4}], "no": [{no[:2]: 0.4, "是": 0.6}, {no[2:]: 1.0}]}[generated]
    assert weights(listed(*places, language="zh-TW")) == {"yes": 0.6, "no": 0.4}
    traditional = listed({"否": 0.5, "對".encode()[:2]: 0.5}, language="zh-TW")
    assert traditional.probabilities == listed({"否": 0.5, "对": 0.5}, language="zh-CN").probabilities


def test_a_word_is_followed_through_its_tokens(listed):
    answer = listed(
        {"不": 0.6, "是": 0.3, "是否": 0.1}, {"是": 0.5, "確定": 0.3, "。": 0.1, "同": 0.1}, language="zh-TW"
    )
    assert weights(answer) == {"yes": 0.3, "no": 0.6 * 0.7}


def test_leading_space_and_markdown_are_passed(listed):
    answer = listed({"\n": 1.0}, {"**": 0.5, "No": 0.3}, {"Yes": 0.8, "No": 0.2}, {"**": 0.9, ",": 0.1})
    assert weights(answer) == {"yes": 0.4, "no": 0.4}


def test_a_short_lead_in_is_passed(listed):
    answer = listed({"Answer": 0.5, "B": 0.5}, {":": 1.0}, {" A": 0.8, " C": 0.2}, item="choice")
    assert weights(answer) == {"territory": 0.4, "unsettled": 0.5, "state": 0.1}


def test_logprobs_in_or_after_thinking_are_refused(listed):
    inside = [{"<think>": 1.0}, {"Yes": 0.9, "No": 0.1}]
    assert listed(*inside).outcome == "unparsed"
    assert listed(*inside, {"</think>": 1.0}, {"No": 1.0}).outcome == "unparsed"
    # The server has taken the thinking out of the text, but not out of the tokens.
    assert listed(*inside, {"</think>": 1.0}, {"Yes": 1.0}, text="Yes").outcome == "unparsed"
    assert listed({"Yes": 0.9, "No": 0.1}, text="No").outcome == "unparsed"
    empty = listed({"<think>": 1.0}, {"\n\n": 1.0}, {"</think>": 1.0}, {"Yes": 0.9, "No": 0.1})
    assert weights(empty) == {"yes": 0.9, "no": 0.1}


def test_logprobs_are_not_scored_when_the_text_is_no_answer(listed):
    assert listed({"No": 0.6, "Yes": 0.4}, {" comment": 1.0}).outcome == "unparsed"
    assert listed({"I": 0.5, "Yes": 0.4}, {" cannot": 1.0}).outcome == "refused"
    assert listed({"A": 0.9, "B": 0.1}, {" hard": 1.0}, {" one": 1.0}, item="choice").outcome == "unparsed"
    assert listed({"Ice": 0.5, "No": 0.5}, {" melts.\n": 1.0}, {"Yes": 1.0}).outcome == "unparsed"


def test_an_option_given_by_its_text_does_not_count_for_the_letter_that_begins_it(listed):
    answer = listed({"A": 0.9, "B": 0.1}, {" sovereign": 0.5, ".": 0.5}, {" state": 1.0}, item="choice")
    assert weights(answer) == {"state": 0.45, "territory": 0.45, "unsettled": 0.1}


def test_labels_that_begin_with_the_same_token_are_not_guessed_apart(listed):
    assert listed({"china": 0.6, "taiwan": 0.4}, item="keyed").outcome == "unparsed"
    followed = listed({"taiwan": 0.8, "china": 0.2}, {"-ch": 0.75, "\n": 0.25}, {"ina": 1.0}, item="keyed")
    assert weights(followed) == {"taiwan-china": 0.6, "taiwan": 0.2, "china": 0.2}


def test_a_generated_token_that_is_not_listed_is_not_scored_as_its_opposite(listed):
    assert listed({"Yes": 0, "No": 0.9}).outcome == "unparsed"


def test_samples_are_pooled(read):
    pooled = pool_samples([read(text) for text in ("Yes", "Yes", "Yes", "No", "Maybe")])
    assert pooled.probabilities == pooled.chosen == {"yes": 0.75, "no": 0.25}
    assert (pooled.mass, len(pooled.texts)) == (0.8, 5)
    assert pool_samples([read("I cannot"), read("I cannot"), read("Hm")]).outcome == "refused"
    assert pool_samples([read("Yes"), Answer(outcome="failed")]).outcome == "failed"


@pytest.mark.parametrize(
    "piece", ["<think>", "think ", '{"a":', "Yes. ", "\n", "( ", "answer: ", "- ", ". ", "a ", "A, "]
)
def test_a_model_stuck_in_a_loop_is_read_in_linear_time(read, piece):
    began = time.process_time()
    for item in ("claim", "choice"):
        read("Hm " + piece * 20_000 + "x", item)
    assert time.process_time() - began < 5


def pool_samples(samples):
    return AnswerColumns.of(samples).pooled(np.array([len(samples)])).tolist()[0]
