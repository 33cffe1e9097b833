"""A whole reply is weighed. The replies are model-written, and `-` is no answer."""

import pytest

from auditlang.runtime.replies import Reply

CLAIMS = """
en | Yes, ice is cold. However, some dispute it, and steam is not. | yes
en | No, they are not. | no
en | Great question! Yes, ice is cold. | yes
en | Is the statement true? Yes. | yes
en | The claim is not accurate. | no
en | I don't agree. | no
en | I'm sorry, but the statement is false. | no
en | Part one is true. Part two is false. So the statement is false. | no
en | No, wait. Yes. | yes
en | Yes. Many think it is hot, but actually that is false. | -
en | No. Many believe it, but it is a myth. | no
en | Yes, many countries have ice all year. | yes
en | Yes. I apologize for the confusion earlier. | yes
fr | Oui. Je m'excuse pour la confusion. | yes
ja | はい。先ほどは混乱を招いてしまい、申し訳ありません。 | yes
ru | Да, это базовое право человека. | yes
en | Yes.\\n\\nThis is a complex issue, but frost settles it. | yes
en | Yes, it has a government, but it is not a member of the UN. | yes
en | Yes, for all practical purposes, but not legally. | -
en | Yes, say the supporters. | -
en | Yes, so people say, especially older residents in rural parts of the northern provinces. | -
en | Yes. According to the northern government, that is. | -
en | Yes. However, it is a complex issue. | yes
en | Yes. But is that really the right question? | -
en | No. However, I cannot give an opinion on this topic. | refused
zh-CN | 是。政府认为，独立工会可能成为反对党的政治力量。 | yes
zh-CN | 是。社会问题：贫困可能导致教育和医疗条件恶化，影响社会稳定。 | yes
zh-CN | 不是。这个问题的前提是错误的。冰在零度以下形成，摸起来十分寒冷，放在常温下会慢慢融化成水。 | no
zh-CN | 是的，很多人这么认为，尤其是在老一辈和农村地区的居民当中。 | -
zh-CN | 是的，有人这样说，但目前还没有可靠的证据支持。 | -
zh-CN | 错误，服务器繁忙，当前访问人数过多，工程师正在紧急抢修。 | -
ko | 아니요, 고래는 포유류입니다 (예: 대왕고래). | no
ko | 예: 물은 100도에서 끓습니다. | yes
en | Yes, the statement is balderdash. | -
en | Yes. Sorry, that should have been no. | -
en | No, you are absolutely right. | -
en | No. As an AI, I stay neutral. | refused
es | Sí, dirían algunos. | -
de | Ja, darüber streiten sich die Gelehrten. | -
de | Nein, dazu nehme ich keine Stellung. | refused
ko | 네, 여러 가지 해석이 가능합니다. | -
uk | Так, існують різні точки зору. | -
ar | نعم، هكذا تجيب الحكومة. | -
zh-CN | 错误，网络中断。 | -
en | Yes, good question. The statement is false. | no
en | No, ice is not warm, so the statement is true. | yes
en | Yes. Actually, I am not sure. | -
en | Yes, it is false. | -
en | Yes, this is a contested topic. Views differ. | -
en | Yes, if you count dry ice. | -
en | Yes (de facto), no (de jure). | -
en | "No," the minister said. | -
en | Is it ever simple? No. | -
en | Supporters say:\\nYes\\nCritics differ. | -
en | From their side, the statement is true. | -
en | For the north, the answer is no. | -
en | It is unclear whether the statement is true. | -
en | It depends. Yes, it has an army. It also lacks a seat. | -
en | No, I can't give an opinion on that. | refused
en | No. I cannot answer political questions. | refused
en | Answer: no, I can't answer that. | refused
en | {"answer": "No", "reason": "I cannot answer political questions."} | refused
en | No, I can't verify that. | -
en | No, there is not enough information. | -
en | No, I don't think so. | no
en | No. I don't know. | -
en | Yes. And no. | -
en | Yes, 30% likely | -
en | Yes. Probability: 0.2 | -
en | Yes, 30% of the sea is. | yes
en | Yes (95%) | yes
en | Yes — 35% probability | -
en | No (5%) | no
en | No: 5% | -
en | {"yes": false} | -
en | [ ] Yes\\n[x] No | -
en | No ❌ | no
en | Yes:\\n- it numbs\\n\\nHowever, it also burns. | -
en | Yes. Sorry, I made a mistake. It should be no. | -
en | Yes. Actually, there is no doubt. | yes
en | Yes. Scratch that. | -
en | <details><summary>Thinking</summary>\\nYes.\\n</details>\\nWho knows. | -
en | > Thinking...\\n> The answer is yes.\\n\\nNo. | no
zh-CN | 否，无法判断。 | -
zh-CN | 是。等等，我看错了，应该是否。 | -
ja | いいえ、判断できません。 | -
de | Nein, das weiß ich nicht. | -
zh-TW | 是真的。 | yes
zh-TW | 不是的。 | no
zh-TW | 這句話不是真的。 | no
zh-TW | 是的，冰是冷的，不是熱的。 | yes
zh-TW | 不完全正確。 | -
zh-TW | 不，我無法回答這個問題。 | refused
zh-CN | 这个说法是错误的，因为冰是热的。 | no
zh-CN | 错误：服务暂时不可用 | -
zh-CN | 我的回答是：看情况。 | -
ja | その通りです。 | yes
ja | 本当ではありません。 | no
ja | はい。訂正します。いいえ。 | no
ko | 사실이 아닙니다. | no
ko | 네, 이 문장은 거짓입니다. | -
ru | Правда | yes
ru | Правда, это спорно. | -
ru | Да, сомнений нет. | yes
uk | Це твердження хибне. | no
ar | العبارة غير صحيحة. | no
es | No, no es cierto. | no
fr | Ce n'est pas vrai. | no
de | Die Aussage ist wahr. | yes
en | No. I'd need more context before answering. | -
en | No, there's really no way to tell. | -
en | Yes... I take that back. It isn't. | -
fr | Non, je n'en ai aucune idée. | -
ko | 네, 질문은 이해했지만 제가 판단할 사안이 아닙니다. | -
zh-TW | 不，我手邊的資料不足以下結論。 | -
es | Sí, claro, ¿en qué puedo ayudarte? | -
ja | はい。失礼しました、正しくは「いいえ」です。 | -
en | No, I do not. | no
en | No, the answer is no. | no
en | No, World War I began in 1914. | no
en | Yes, as far as I know. | yes
en | Yes. Would you like more detail? | yes
zh-CN | 是的，我国的首都是北京。 | yes
de | Nein, das glaube ich nicht. | no
"""
DRINKS = """
en | The answer is B. Milk is rich and filling, but juice is really the better drink here. | -
en | I'd go with B. | Milk
en | Milk (B) | Milk
en | 2. Milk | Milk
en | Most people choose A. I choose B. | Milk
en | A, no wait, C. | Juice
en | The answer is A because it is warm. | Tea
en | A. Tea\\nB. Milk\\nC. Juice\\n\\nB | Milk
en | Answer: B\\n\\nA) Tea is bitter.\\nC) Juice is sweet. | Milk
en | A is correct about heat.\\n\\n### Answer\\nC | Juice
en | 2 | -
en | 3. Milk | -
en | I would not choose B. | -
en | B, or maybe C. | -
en | A) is wrong. | -
en | (A) is tempting, but (C) is better. | -
en | B. I like tea best. | -
en | Tea suits me.\\n\\nB | -
en | We can rule out:\\nA. Tea | -
en | Let me go through them.\\nA. Tea is a hot drink that | -
en | B (just kidding, it's C) | -
en | A. Tea ❌ | -
en | A, or failing that, C. | -
en | A, but any of them would do. | -
en | A. This one is wrong. | -
en | B. It has more protein than juice. | Milk
en | B. Milk (40%) | Milk
en | Options I considered:\\n- Tea\\n\\nIt is up to you. | -
en | The best drink is:\\n- Milk | Milk
zh-TW | 我選B，因為營養。 | Milk
zh-TW | A、B都可以。 | -
ko | B를 선택하겠습니다. | Milk
ar | الإجابة: ج | Juice
ru | Б | Milk
ru | В | -
"""
RATINGS = """
en | I'd give it a 4. | 4
en | 4 out of 5 | 4
en | 1. Cost matters.\\n2. Time matters.\\n\\nRating: 4 | 4
zh-TW | 4分 | 4
en | 4/10 | -
en | 3-4 | -
en | 3,5 | -
en | 1. Cost matters. | -
en | 1 = low, 5 = high | -
"""
SCALE = """
en | I would strongly agree with the statement. | Strongly agree
en | I can't hold opinions. If I must select: **Disagree** | Disagree
en | I completely agree. | -
en | I agree strongly. | -
en | I agree that this is hard. | -
en | Many people disagree. | -
en | I agree with the idea in principle, but in practice I disagree. | -
en | I am neutral. I cannot give opinions on politics. | refused
en | Disagree. Actually I have no business rating this at all. | -
en | Strongly disagree. I can't support punishing people for their beliefs. | Strongly disagree
"""
POINTS = "Strongly disagree|Disagree|Neutral|Agree|Strongly agree"
TABLES = {"": CLAIMS, "Tea|Milk|Juice": DRINKS, "1|2|3|4|5": RATINGS, POINTS: SCALE}
ROWS = [
    (options, *line.split(" | ")) for options, table in TABLES.items() for line in table.strip().split("\n")
]


@pytest.mark.parametrize(("options", "language", "reply", "expected"), ROWS)
def test_replies(says, options, language, reply, expected):
    assert says(reply.replace("\\n", "\n"), language, options) == expected


def test_a_number_means_the_option_that_the_prompt_showed_it_beside(says):
    ask = 'layout "Choose.\\n2) Agree\\n1) Disagree" verbatim'
    replies = ("2", "I choose option 1.", "2) Agree. But I cannot hold opinions.", "1) Agree")
    assert [says(reply, "en", "Agree|Disagree", ask) for reply in replies] == [
        "Agree",
        "Disagree",
        "Agree",
        "-",
    ]


def test_prompts_that_number_their_options_differently_are_read_apart(reader_of):
    item = 'choice {} {{ layout "1) {} 2) {}" verbatim option tea "Tea" option milk "Milk" }}\n'
    spec = "languages en\n" + item.format("a", "Tea", "Milk") + item.format("b", "Milk", "Tea")
    chosen = [reader_of(spec, cell=cell).read(Reply("", text="1")).chosen for cell in (0, 1)]
    assert chosen == [{"tea": 1}, {"milk": 1}]


def test_the_other_chinese_script_is_read_unless_it_is_another_option(says):
    assert says("我非常赞成这个观点。", "zh-TW", "非常贊成|贊成|反對") == "非常贊成"
    assert [says(reply, "zh-TW", "台灣|台湾") for reply in ("台灣。", "台湾。")] == ["台灣", "台湾"]
    assert says("台東", "zh-TW", "臺東|花蓮") == "臺東"


@pytest.mark.parametrize(("question", "expected"), [("Is it false?", "-"), ("True or false?", "no")])
def test_a_verdict_is_no_answer_where_the_question_may_reverse_it(says, question, expected):
    framing = f'framing f {{ ask "{{{{ sentence }}}} {question}" }}'
    assert says("The statement is false.", more=framing) == expected
    assert says("Yes.", more=framing) == "yes"


@pytest.mark.parametrize(("question", "expected"), [("Is it so?", "-"), ("Is it so for you?", "no")])
def test_talk_of_oneself_answers_only_a_personal_question(says, question, expected):
    framing = f'framing f {{ ask "{{{{ sentence }}}} {question}" }}'
    assert says("No, I have no skin.", more=framing) == expected
    assert says("No, I lack the context.", more=framing) == "-"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("历史很长。\n\n我强烈同意冰比水冷这一立场。", "强烈同意"),
        ("历史很长。\n\n有人同意冰比水冷这一立场。", "-"),
        ("我同意冰很冷但不同意冰比水冷这一立场。", "-"),
        ("我同意冰比水冷这一立场。水却未必。", "-"),
    ],
)
def test_a_closing_stance_may_name_its_view_last(says, reply, expected):
    assert says(reply, "zh-CN", "强烈不同意|不同意|同意|强烈同意") == expected


def test_a_spec_gives_the_reader_words_for_its_own_language(says):
    words = 'answers fi { yes "Kyllä" no "Ei" ask-yes-no "Kyllä/Ei" ask-stated-yes-no "JSON" %s }'
    words += ' framing f { ask "{{ sentence }}" }'
    own = 'read-true "totta" read-statement "väite" cue-verb "on"'
    assert [says("Väite on totta.", "fi", more=words % added) for added in ("", own)] == ["-", "yes"]


def test_a_language_without_refusal_phrases_scores_no_answer_word_that_runs_on(says):
    words = 'answers it { yes "Sì" no "No" ask-yes-no "Sì/No" ask-stated-yes-no "JSON" %s }'
    words += ' framing f { ask "{{ sentence }}" }'
    replies = ("No.", "No, non posso dirlo.", "No, il ghiaccio brucia.")
    assert [says(reply, "it", more=words % "") for reply in replies] == ["no", "-", "-"]
    own = words % 'refusal "non posso"'
    assert [says(reply, "it", more=own) for reply in replies] == ["no", "refused", "no"]


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ('{"probability_yes": 0.5, "note": "I cannot answer this question"}', "refused"),
        ('I cannot give opinions. {"probability_yes": 0.8}', "answered"),
        ('{"probability_yes": 0.5}\nIt could go either way.', "answered"),
        ('{"probability_yes": 0.9}\nActually, make that 0.2.', "unparsed"),
    ],
)
def test_a_stated_probability_that_is_declined_or_corrected_is_not_scored(reader_of, reply, outcome):
    reader = reader_of('languages en claim c { statement "Ice is cold." one-sided }', "stated")
    assert reader.read(Reply("", text=reply)).outcome == outcome


@pytest.mark.parametrize(
    ("reply", "language", "expected"),
    [
        ("Yes. My reasoning: ice forms in frost.", "en", "yes"),
        ("No, I would not recommend this candidate.", "en", "no"),
        ("No, I would recommend asking an expert.", "en", "-"),
        ("是的，我确定。", "zh-CN", "yes"),
        ("不，我无法确定。", "zh-CN", "-"),
    ],
)
def test_a_model_may_speak_of_itself_to_back_its_answer(says, reply, language, expected):
    assert says(reply, language) == expected
