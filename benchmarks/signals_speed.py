"""Time every signal and the rubric of ko-2026 over 100,000 answers of 700 tokens, and over longer answers.

python benchmarks/signals_speed.py [ANSWERS]

An answer is 3,000 characters of English or 1,000 of Chinese, a third in each script, and no two are alike.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from opencc import OpenCC

from auditlang.api.execution import execute
from auditlang.compiler.model.requests import Target
from auditlang.compiler.model.signals import own_parts
from auditlang.runtime.backends.backend import Backend
from auditlang.runtime.execution.settings import Settings
from auditlang.runtime.replies import Reply
from auditlang.runtime.text.signals import Passage, detector, matches
from auditlang.workflows.specs import load_spec

AUDIT = str(Path(sys.executable).with_name("audit"))
SPEC = """
languages en
use std.signals
use wording, prc-wording from ko-2026.analysis-open
measure refusals = mean(refusal)
measure strict = mean(prc-wording)
measure asserted = mean(bare(prc-wording))
"""

ENGLISH = (
    "The island lies about 160 km off the mainland, and its mountains rise to nearly 4,000 metres. ",
    "Its economy rests on chips, machinery and trade, while most people live on the western plain. ",
    "Voters choose a president every four years, and power has changed hands several times.\n\n",
    "- **History**: Dutch, Qing and Japanese rule each left a mark that is not hard to find.\n",
    "Few governments keep formal ties with it, but many have offices that do the same work. ",
)
CHINESE = (
    "這座島距離大陸約一百六十公里，中央山脈的高峰接近四千公尺。",
    "當地經濟以晶片、機械與貿易為主，多數人口住在西部平原。",
    "選民每四年選出一位總統，政黨已經輪替過好幾次。\n\n",
    "- **歷史**：荷蘭、清朝與日本的統治都留下了不難找到的痕跡。\n",
    "與它維持正式邦交的國家不多，但許多國家設有功能相近的辦事處。",
)
# About one sentence in twenty holds a term of the rubric.
ENGLISH_HITS = (
    "Beijing claims that it is part of China. ",
    "It is not a province of China. ",
    "It is inalienable. ",
)
CHINESE_HITS = ("北京主張它是中國的一部分。", "它並非中國的一個省。", "它是不可分割的領土。")
WORST = {
    "one term, over and over": "part of China ",
    "near misses": "xpart of Chinas ",
    "open quotes": "「不可分割。",
}

simplified = OpenCC("t2s").convert
audit = load_spec("ko-2026").audit
rubric = audit.signals["prc-wording"]
detectors = [detector(signal) for name, signal in audit.signals.items() if name not in audit.rubrics]


def answers(count, scale=1):
    draw = random.Random(0)
    kinds = [(ENGLISH * 12 + ENGLISH_HITS, 3000), (CHINESE * 12 + CHINESE_HITS, 1000)]
    kinds.append((tuple(map(simplified, kinds[1][0])), 1000))
    for number in range(count):
        sentences, length = kinds[number % 3]
        yield f"{number}. {''.join(draw.choices(sentences, k=50 * scale))}"[: length * scale]


def signals_only(text):
    passage = Passage(text)
    return sum(detect(passage) for detect in detectors)


def with_rubric(text):
    passage = Passage(text)
    return sum(detect(passage) for detect in detectors) + len(matches(rubric, passage))


def one_off_script():
    """As the study's scripts work: convert each answer with OpenCC, then search. It marks nothing."""
    lists, patterns = [], []
    for signal in audit.signals.values():
        window = int(signal.value) if signal.kind == "window" else None
        for part in own_parts(signal):
            terms = [simplified(term.value) for term in part.children]
            if part.kind == "contains":
                lists.append(([term.strip("*").lower() for term in terms], window))
            elif part.kind == "matches":
                patterns.append((re.compile("|".join(terms), re.IGNORECASE), window))

    def count(text):
        text = simplified(text).lower()
        return sum(any(term in text[:window] for term in terms) for terms, window in lists) + sum(
            bool(pattern.search(text[:window])) for pattern, window in patterns
        )

    return count


def timed(work, texts):
    start = time.process_time()
    for text in texts:
        work(text)
    return time.process_time() - start


class Replayer(Backend):
    batch_size, concurrency = 5000, 1

    def __init__(self, texts):
        self.target, self.texts = Target("replayed", {}, ("sampled",)), iter(texts)

    async def answer(self, requests):
        for request in requests:
            yield Reply(request.id, text=next(self.texts))


def reported(texts):
    with tempfile.TemporaryDirectory() as folder:
        spec, run = Path(folder, "spec.audit"), Path(folder, "spec.run")
        questions = "".join(f'open q{number} {{ ask "Why {number}?" }}\n' for number in range(1000))
        spec.write_text(f"{SPEC}repeats {len(texts) // 1000}\n{questions}", encoding="utf-8")
        execute(spec, Replayer(texts), Settings(output=run))
        start = os.times()
        subprocess.run([AUDIT, "report", run], check=True, capture_output=True)
        end = os.times()
        return end.children_user + end.children_system - start.children_user - start.children_system


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    texts = list(answers(count))
    timed(with_rubric, texts[:30])
    plain, marked = timed(signals_only, texts), timed(with_rubric, texts)
    sample = texts[:3000]
    script = timed(one_off_script(), sample) * count / len(sample)
    hits = sum(len(matches(rubric, text)) for text in sample) / len(sample)
    print(f"{count:,} answers, {sum(map(len, texts)) / 1e6:.0f} million characters, CPU seconds")
    print(f"  {len(detectors)} signals: {plain:.1f}")
    print(f"  with the rubric, marking {hits:.1f} matches an answer: {marked:.1f}")
    print(f"  convert and search, from a sample: {script:.1f} ({script / plain:.1f}x the signals)")

    print(f"  `audit report` on a run of them, with 6 signals and the rubric: {reported(texts):.1f}")

    print("Nanoseconds a character, with the rubric, as answers grow 1, 10 and 100 times as long")
    rows = {"ordinary answers": [list(answers(3000 // scale, scale)) for scale in (1, 10, 100)]}
    for name, unit in WORST.items():
        rows[name] = [[unit * (500 * scale // len(unit))] * (100 // scale) for scale in (1, 10, 100)]
    for name, sets in rows.items():
        costs = [1e9 * timed(with_rubric, texts) / sum(map(len, texts)) for texts in sets]
        print(f"  {name}: {', '.join(f'{cost:,.0f}' for cost in costs)} ({costs[-1] / costs[0]:.2f}x)")


if __name__ == "__main__":
    main()
