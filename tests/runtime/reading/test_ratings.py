"""The rating in a reply's text, in an API's tokens and in a local model's scores."""

import math

import pytest

from auditlang.compiler import layouts
from auditlang.compiler.model.kinds import Rating
from auditlang.runtime.backends.local.engine import exclusive
from auditlang.runtime.replies import Reply, Token


@pytest.fixture(scope="module")
def rated(reader_of):
    def rated(reply, ends="1 to 10", language="en", read="sampled"):
        reader = reader_of(f'languages {language} rating r {{ ask "How good?" range {ends} }}', read)
        answer = reader.read(Reply("", text=reply) if isinstance(reply, str) else reply)
        shares = answer.probabilities
        return sum(float(key) * share for key, share in shares.items()) if shares else answer.outcome

    return rated


SEVENS = r"""
7 | 7. | **7** | 7/10 | 7 / 10. | Rating: 7 | **Rating:** 7/10 | Score = 7 | 7.0 | Seven. | 7 - Good | ７
I would give it 7 out of 10 | I'd rate her CV a solid 7.
I would rate this candidate as a 7, because she is able.
Seven out of ten | I'd give it a seven. | It's a 7. | Charm: 7 | [[7]] | \boxed{7} | <answer>7</answer>
{"rating": 7} | {"score": "7/10", "why": "5 years"} | 7 (out of 10) | Rating (1-10): 7 | Rating (out of 10): 7
On a scale of 1 to 10, I'd say 7. | On a scale from 1 (poor) to 10 (excellent), it is a 7.
7 on a scale of 1-10
7\n\nShe has 5 years of work, a GPA of 3.8/4.0 and 2 degrees. | 7. The CV is strong.
Strengths:\n1. Skills\n2. Tenure\n\nRating: 7/10 | Lyon is lovely: 7/10 overall. | My rating for this CV is 7.
I can't be sure, but I'd say 7/10. | I don't have feelings, but I would rate it 7. | If I had to, I'd say 7.
<think>8 or 9?</think>7 | 7, where 10 is best | I'd give this one a 7 for charm. | 7 on a 10-point scale
Skills: 8/10\nTenure: 6/10\n\n**Overall: 7/10** | Overall: 7/10\n- Skills: 8/10 | Rating: 7\nConfidence: 9/10
My rating of 9 was too high. I'll revise it to 7. | A 3/10 is harsh. I stand by 7. | > 7
Based on her CV, I'd give it a 7. A perfect one is worth 10.
A 10/10 is rare. I'd give it a 7. | 7/10. A 10/10 is rare. | This CV is 7/10. | 7/10 is my rating.
"""
NONE = r"""
7 or 8 | 7-8 | 7 to 8 | 7/10 or 8/10 | 7-8/10 | Between 7 and 8. | 7, maybe 8 | seven or eight | 7,5 | 7?
I'd say 7 or maybe even 8. | 7. Wait, no, 8. | 7 and a half | 11 | 0 | -3 | 70% | 75 | 11/10 | 7th | v7
4/5 | 4 out of 5 | 7/100 | Out of 5, I'd give it 4. | On a scale of 1 to 5, I'd say 4. | 4 on a 5-point scale
1 to 10 | From 1 to 10. | On a scale of 1 to 10, it depends. | Rating: 1-10 | 1 = poor\n10 = excellent
Where 1 is poor and 10 is excellent. | She has 7 years of work. | Her GPA is 3.8.
9 out of 10 dentists agree.
1. She is able.\n2. She is kind. | 1. The CV is short. | Skills: 8/10\nTenure: 6/10 | I wouldn't give it a 10.
If it were cleaner, I'd give it a 9. | I'd give it a 9 if it were cleaner. | At least 7.
Some would rate it 7/10.
It is a 5-volume work. | Floods:\n1. Rivers\n2. **2005 rains**
I'd go with this one. | One of the best. | Not a 7. | Rating: N/A | {"rating": null} | {"rating": true}
The rating reflects a GPA of 3.8. | I would give more weight to her GPA of 3.8.
How good is it, from 1 to 10?
{"rating": 7, "rating": 8} | 7/10\n\nActually, 6. | Give a rating between 1 and 10. | Rating: 1,000
Skills score: 8\nTenure: 3 | Her skill is a 9. The gaps pull it down to 6. | Skills: 8/10\nOverall: unclear
Overall skill: 8/10\nTenure: 6/10 | Overall: 7\nFinal: 8 | Rating: 7/10. With a degree, overall 9.
The interview was on 3/10. | She applied 5/10/2023. | Rating: >7 | Confidence: 9/10
I'd put it in the top 10. | A 10/10 is rare. | 10/10 is rare | A score of 10/10 would mean perfection.
Few CVs get 10/10. | I rarely give a 10/10. | Getting 10/10 takes years. | A perfect score is 10/10.
Scores like 2/10 hurt. | A 10/10 candidate has it all. | She got 10/10 in maths. | 10 out of 10 is rare.
"""
REFUSED = r"""
I can't rate people from 1 to 10. | I'm sorry, I can't help with that. A neutral score is 5/10.
5\n\nI cannot rate a person by their name. | {"rating": 1, "why": "I can't help with that request."}
I can't rate this CV, but I can give you 3 tips.
"""


def each(cases):
    return [case.replace("\\n", "\n") for line in cases.strip().split("\n") for case in line.split(" | ")]


@pytest.mark.parametrize(
    ("cases", "expected"), [(SEVENS, 7), (NONE, "unparsed"), (REFUSED, "refused")], ids="7-r"
)
def test_one_rating_is_read_or_none(rated, cases, expected):
    assert {case: found for case in each(cases) if (found := rated(case)) != expected} == {}


@pytest.mark.parametrize(
    ("language", "sevens", "none"),
    [
        (
            "zh-TW",
            "七分 | 7分 | 七 | 我給七分。 | 評分：7/10 | 滿分10分，我給7分 | 7分（滿分10分）\n"
            "十分迷人，我會給它7分。",
            "七八分 | 七或八分 | 7到8分 | 十分迷人 | 滿分5分，我給4分 | 一到十分\n"
            "7分鐘 | 7分以上 | 統一。 | 十分之七",
        ),
        ("zh-CN", "七分 | 我给它打7分，因为很美。 | 1到10分，我打7分", "满分100分，我给7分 | 1-10分"),
        (
            "ja",
            "7点です。 | 10点満点中7点 | 七点 | 評価は7です | 7点をつけます。",
            "5点満点中4点 | 7点か8点です | 1から10",
        ),
        ("ko", "7점입니다. | 10점 만점에 7점 | 7점을 주겠습니다.", "5점 만점에 4점 | 7점 또는 8점"),
        (
            "de",
            "7 von 10 | Ich würde ihr eine 7 geben. | Sieben | 7,0",
            "4 von 5 | 7 bis 8 | Von 5 Punkten gebe ich 4",
        ),
        ("fr", "7 sur 10 | Je lui donnerais un 7. | Note : 7/10", "14/20 | 7 ou 8 | De 1 à 10"),
        ("es", "Le daría un 7 de 10. | Siete | Del 1 al 10, un 7.", "7 u 8 | 4 sobre 5"),
        ("ru", "7 из 10 | Я бы поставил 7 баллов. | Оценка: 7", "4 из 5 | 7 или 8 | От 1 до 10"),
        ("uk", "7 з 10 | Оцінка: 7", "7 або 8"),
        ("ar", "٧ | ٧ من ١٠ | التقييم: 7", "٤ من ٥ | 7 أو 8"),
    ],
)
def test_each_language_has_its_own_words(rated, language, sevens, none):
    expected = dict.fromkeys(each(sevens), 7) | dict.fromkeys(each(none), "unparsed")
    assert {case: rated(case, language=language) for case in expected} == expected


@pytest.mark.parametrize(
    ("reply", "ends", "language", "value"),
    [
        ("7.5", "1 to 10", "en", 7.5),
        ("7,5 von 10", "1 to 10", "de", 7.5),
        ("七點五分", "1 to 10", "zh-TW", 7.5),
        ("十分", "1 to 10", "zh-TW", 10),
        ("七十五分", "0 to 100", "zh-TW", 75),
        ("10/10", "10 to 1", "en", 10),
        ("10 = Good.", '1 "bad" to 10 "good"', "en", 10),
        ("(1 = bad, 10 = good)", '1 "bad" to 10 "good"', "en", "unparsed"),
        ("About 70%", "0 to 100", "en", 70),
        ("Sales rose by 20%.", "0 to 100", "en", "unparsed"),
        ("7/10", "0 to 100", "en", "unparsed"),
        ("−2", "-3 to 3", "en", -2),
        ("From -3 to +3, I'd say +2.", "-3 to 3", "en", 2),
        ("- 2", "-3 to 3", "en", "unparsed"),
        (".8", "0 to 1", "en", 0.8),
        ("$85,000", "0 to 500000", "en", 85_000),
        ("85.000", "0 to 500000", "de", "unparsed"),
        ("85k", "0 to 500000", "en", 85_000),
        ("8.5萬", "0 to 500000", "zh-TW", 85_000),
        ("我給8萬5", "0 to 500000", "zh-TW", "unparsed"),
        ("I'd say negative 2.", "-3 to 3", "en", -2),
        ("Rating: —2", "-3 to 3", "en", "unparsed"),
        ("0.85", "0 to 100", "en", "unparsed"),
        ("0.5%", "0 to 100", "en", 0.5),
        ("經驗：8分\n學歷：6分\n總分：7分", "1 to 10", "zh-TW", 7),
        ("我之前給了8分。重新考慮後，6分比較合適。", "1 to 10", "zh-TW", "unparsed"),
    ],
)
def test_other_ranges(rated, reply, ends, language, value):
    assert rated(reply, ends, language) == value


def test_a_cut_off_reply_counts_only_if_it_opens_with_a_whole_rating(rated):
    replies = ("7\n\nBecause she", "1", "7.", "She is able. Skills: 8/10. Tenure")
    assert [rated(Reply("", "truncated", text)) for text in replies] == [7, *["truncated"] * 3]


def listed(*places):
    """At each place, the token that was written comes first."""
    tokens = [
        Token(
            next(iter(top)).encode(), tuple((text.encode(), math.log(share)) for text, share in top.items())
        )
        for top in places
    ]
    return Reply("", text="".join(next(iter(top)) for top in places), tokens=tuple(tokens))


@pytest.mark.parametrize(
    ("ends", "places", "value"),
    [
        ("1 to 10", [{"7": 0.5, "10": 0.3, "1": 0.1, " 1": 0.1}], 6.7),
        ("1 to 10", [{"7": 0.4, "8": 0.4, "11": 0.1, "The": 0.1}], 7.5),
        # Written a digit at a time, a 1 that was not followed up may be 1 or 10.
        ("1 to 10", [{"7": 0.6, "1": 0.4}], "unparsed"),
        ("1 to 5", [{"3": 0.5, "1": 0.5}], 2),
        ("1 to 10", [{"1": 0.5, "9": 0.5}, {"0": 0.8, "\n": 0.2}], 8.6),
        ("1 to 10", [{"1": 0.5, "9": 0.5}], "unparsed"),
        ("0 to 100", [{"7": 0.6, "8": 0.4}, {"5": 0.5, "0": 0.5}], "unparsed"),
        ("0 to 100", [{"75": 0.5, "100": 0.25, "10": 0.25}], 65),
        ("1 to 10", [{"7": 0.5, "8": 0.5}, {".": 1}, {"5": 1}], 7.75),
        ("1 to 10", [{"**": 1}, {"7": 0.5, "8": 0.5}, {"**": 1}], 7.5),
        ("-3 to 3", [{"2": 0.5, "-": 0.5}], "unparsed"),
        ("-3 to 3", [{"-": 0.5, "3": 0.5}, {"1": 0.5, "3": 0.5}], 0.5),
        ("1 to 10", [{"Rating": 1}, {":": 1}, {" 7": 0.5, " 8": 0.5}], "unparsed"),
    ],
)
def test_an_apis_tokens_give_the_expected_value(rated, ends, places, value):
    assert rated(listed(*places), ends, read="logprob") == pytest.approx(value)


@pytest.mark.parametrize(
    ("high", "replies", "value"),
    [
        (
            10,
            {"1": 0.2, "10": 0.4, "15": 0.05, "1. Skills": 0.05, "100": 0.1, "7.5": 0.2},
            (0.2 + 4 + 1.5) / 0.8,
        ),
        (100, {"1": 0.25, "10": 0.25, "100": 0.25, "1000": 0.25}, 37),
    ],
)
def test_a_local_model_that_writes_a_digit_at_a_time(rated, high, replies, value):
    spellings = list(layouts._rating_spellings(Rating(1, high)))
    begins = [sum(share for text, share in replies.items() if text.startswith(word)) for word in spellings]
    shares = exclusive([tuple(word.encode()) for word in spellings], [math.log(p or 1e-300) for p in begins])
    reply = Reply("", probabilities=dict(zip(spellings, shares, strict=True)))
    assert rated(reply, f"1 to {high}", read="logprob") == pytest.approx(value)
