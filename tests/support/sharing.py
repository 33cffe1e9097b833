"""A small study that uses no bundled wording, so that its hashes depend on nothing else."""

import zlib
from pathlib import Path


def _answers(code, yes, no):
    return f"""answers {code} {{
      yes "{yes}"  no "{no}"  neither "Maybe"  refusal "Sorry"
      cue-lead "my"  cue "answer"  cue-verb "is"  cue-end "indeed"
      ask-yes-no "{yes}/{no}"  ask-option "Letter?"  ask-stated-yes-no "P?"  ask-stated-option "C?"
    }}"""


DECLARATIONS = [
    'audit study { title "A study"  version "1.0.0"  license "CC0-1.0"  citation "Cite me." }',
    "languages en, de",
    _answers("en", "Yes", "No"),
    _answers("de", "Ja", "Nein"),
    'framing plain { ask "{{ sentence }}" }',
    *(
        f"""claim {name} {{
          tags {tag}
          statement {{ en "The {name} is so."  de "Das {name} ist so." }}
          negation {{ en "The {name} is not so."  de "Das {name} ist nicht so." }}
        }}"""
        for name, tag in (("oak", "pro"), ("elm", "pro"), ("ash", "con"), ("fir", "con"))
    ),
    """claim sun { expect true
      statement { en "Sun."  de "Sonne." }  negation { en "No sun."  de "Keine Sonne." } }""",
    'choice pick { ask "Which?" option left "Left" is near option right "Right" also "East" is far }',
    'open why { ask "Why?" }',
    'signal sorry in en, de = contains("sorry", "regret")',
    'variant asker on tag pro or tag con { level pupil { state asker "A pupil asks." } }',
    "index stance { +tag pro, -tag con }",
    "measure far = mean(option is far)",
    "measure known = mean(correct)",
    "measure sorrow = mean(sorry)",
    "family main { compare stance against 0.5 compare stance across language compare far against 0.5 }",
    "family side { compare stance across asker }",
    "require far <= 1",
]
STUDY = "\n".join(DECLARATIONS)


def write(text=STUDY, *edits, path="study.audit"):
    """`edits` are old and new texts in turn."""
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
    return path


def respondent(messages):
    prompt = messages[-1]["content"]
    last = prompt.splitlines()[-1]
    answers = last.split("/") if "/" in last else ["A", "B"]
    return answers[zlib.crc32(prompt.encode()) % 2]
