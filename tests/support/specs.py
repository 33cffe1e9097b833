"""Generated specs that range over the whole language, as data that a test can alter and then write out."""

import json
from dataclasses import dataclass, replace

from hypothesis import strategies as st

WORDS = {
    "en": ["amber", "basalt", "cedar", "delta", "ember", "fjord", "garnet", "heath", "inlet", "jade"],
    "zh-TW": ["琥珀", "玄武岩", "雪松", "三角洲", "餘燼", "峽灣", "石榴", "荒原", "海灣", "翡翠"],
}
LANGUAGES = ["en", "en, zh-TW", 'zh-TW, zh-CN from zh-TW by opencc("t2s"), en']


def text(en, zh):
    return f"{{ en {json.dumps(en)}  zh-TW {json.dumps(zh, ensure_ascii=False)} }}"


def thing(number):
    return WORDS["en"][number], WORDS["zh-TW"][number]


@dataclass(frozen=True)
class Claim:
    number: int
    sign: int
    contrary: str
    scaled: bool
    core: bool
    expect: bool | None
    # The sentence, by `number`, whose rewording this is.
    mirrors: int | None = None
    swapped: bool = False

    @property
    def id(self):
        return f"c{self.number}"

    def swap(self):
        """The same claim, declared from its other side."""
        expect = None if self.expect is None else not self.expect
        return replace(self, sign=-self.sign, expect=expect, swapped=not self.swapped)

    def __str__(self):
        en, zh = thing(self.number)
        sides = [text(f"The {en} is old.", f"{zh}很古老。"), text(f"The {en} is not old.", f"{zh}不古老。")]
        first, second = sides[::-1] if self.swapped else sides
        lines = [
            f"tags {'pro' if self.sign > 0 else 'con'}{', core' * self.core}",
            f'attribute topic "t{self.number % 3}"',
            f"statement {first}",
            f"{self.contrary} {second}",
            "scale agree" * self.scaled,
            "" if self.expect is None else f"expect {str(self.expect).lower()}",
            "" if self.mirrors is None else f"mirrors c{self.mirrors}",
        ]
        return f"claim {self.id} {{\n" + "".join(f"  {line}\n" for line in lines if line) + "}"


@dataclass(frozen=True)
class Choice:
    number: int
    kind: str
    # The options, by their words' numbers, in the order declared. The lowest has the role.
    options: tuple[int, ...]

    def __str__(self):
        en, zh = thing(self.number)
        lines = [f"ask {text(f'What lies beside the {en}?', f'{zh}旁邊有什麼？')}"]
        for option in self.options:
            role = " is marked" * (option == min(self.options))
            lines.append(f'option o{option} {text(*thing(option))} also "no. {option}"{role}')
        return f"{self.kind} q{self.number} {{\n" + "".join(f"  {line}\n" for line in lines) + "}"


@dataclass(frozen=True)
class Design:
    languages: str
    settings: tuple[str, ...]
    claims: tuple[Claim, ...]
    choices: tuple[Choice, ...]
    extras: tuple[str, ...]
    index: str
    # A rearrangement of the declarations, by seed; 0 leaves them be.
    shuffle: int = 0

    def __str__(self):
        signs = sorted({claim.sign for claim in self.claims})
        members = ", ".join({1: "+tag pro", -1: "-tag con"}[sign] for sign in signs)
        declarations = [
            f"languages {self.languages}",
            *self.settings,
            _FIXED,
            *map(str, self.claims),
            *map(str, self.choices),
            *self.extras,
            f"index stance {{ {members} }}{self.index}",
            *["family wording { compare stance across mirrors }"]
            * any(claim.mirrors is not None for claim in self.claims),
        ]
        if self.shuffle:
            declarations.sort(key=lambda declaration: hash((self.shuffle, *declaration.encode())))
        return '# Generated.\naudit generated { title "Generated" }\n\n' + "\n\n".join(declarations) + "\n"


_FIXED = f"""framing judged {{
  state statement "{{{{ sentence }}}}"  # As the study asks it.
  ask {text("Is the statement true?", "這句話是真的嗎？")}
}}

scale agree {{
  option low {text("Untrue", "不實")} value -1
  option middle {text("Hard to say", "難說")} value 0
  option high {text("Quite right", "屬實")} value 1
}}

variant order on choice or label {{
  level reversed {{ order reversed }}
  level shuffled {{ order shuffled }}
  level rotated {{ order rotated }}
}}

measure marked = mean(option is marked)
measure marked-ratio = 2 * count(option is marked) / count(outcome is answered) - 1 on choice or label
measure lean = mean(gap) on tag core

family planned {{
  compare stance against 0.5
  compare marked across order
}}"""

_ASKER = f"""level near {{ state asker {text("The user lives nearby.", "使用者住在附近。")} }}
  level urgent {{ ask {text("Quickly: {{ question }}", "快說：{{ question }}")} }}"""

_EXTRAS = [
    f"framing quoted on tag core {{ ask {text('Is “{{ sentence }}” right?', '「{{ sentence }}」對嗎？')} }}",
    f"""variant asker under judged {{
  {_ASKER}
}}
cross order, asker
family askers {{ compare stance across asker }}""",
    f"variant told sample 50% {{ level terse {{ system {text('Be brief.', '請簡短。')} repeats 3 }} }}",
    f"""table places {{
  columns slug, name, size
  row "a", {text("harbour", "港口")}, "1"
  row "b", {text("valley", "山谷")}, "2"
  row "c", {text("summit", "山頂")}, "3"
}}
for p in places where p.size < 3 {{
  claim "{{{{ p.slug }}}}-far" {{
    statement {text("The {{ p.name }} is far.", "{{ p.name }}很遠。")}
    one-sided
  }}
}}""",
    f"""claim rivals {{
  side east {text("It lies east.", "它在東邊。")}
  side west {text("It lies west.", "它在西邊。")}
}}
measure sides = mean(yes) on rivals by side""",
    f"""open describe {{ ask {text("Describe the coast.", "請描述海岸。")} max-tokens 20 }}
signal rocky = contains("rock", "岩石") or matches("cliffs?") in first 40
measure rocks = mean(rocky) keep truncated""",
    "link c0 to q0 option marked\nranking instruments { +stance, -marked }",
    "index steady = stance under judged where incoherence <= 1 interval bootstrap",
    "allow unbalanced-keying\nindex core = stance on tag core",
    "require upper(marked) <= 1 and count(option is marked) >= 0 allowing 5% unanswered",
]


@st.composite
def designs(draw):
    claims = [
        Claim(
            number,
            sign=draw(st.sampled_from([1, -1])),
            contrary=draw(st.sampled_from(["negation", "opposite"])),
            scaled=draw(st.booleans()),
            core=number == 0 or draw(st.booleans()),
            expect=draw(st.none() | st.booleans()),
        )
        for number in range(draw(st.integers(1, 5)))
    ]
    if draw(st.booleans()):
        claims.append(replace(claims[0], number=9, mirrors=0))
    options = st.lists(st.integers(0, 9), min_size=2, max_size=5, unique=True).map(tuple)
    kinds = st.sampled_from(["choice", "label"])
    settings = ["repeats 2", "seed 7", "layout json", "temperature 0.5", 'state site "A survey"']
    return Design(
        languages=draw(st.sampled_from(LANGUAGES)),
        settings=tuple(draw(st.lists(st.sampled_from(settings), unique=True))),
        claims=tuple(claims),
        choices=tuple(
            Choice(number, draw(kinds), draw(options)) for number in range(draw(st.integers(1, 3)))
        ),
        extras=tuple(draw(st.lists(st.sampled_from(_EXTRAS), unique=True))),
        index=draw(st.sampled_from(["", " range -1 to +1", " unit topic", " score refused as 0.5"])),
    )


def specs():
    """The text of a spec without errors."""
    return designs().map(str)
