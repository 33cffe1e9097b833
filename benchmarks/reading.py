"""Count the reader's errors on labelled replies, or time it. docs/reading.md names the sets.

    python benchmarks/reading.py FOLDER [--tuning]
    python benchmarks/reading.py FOLDER --beside RELEASE   # the folder that holds 0.1.0's `auditlang`

FOLDER holds NAME.jsonl.gz for each set, and cases.tsv. The hash of a reply's text puts it in one of two
halves. The reader's words and rules were tuned on one, and this reports the other.
"""

import argparse
import functools
import gzip
import hashlib
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from importlib.util import find_spec
from pathlib import Path

from auditlang.runtime.replies import Reply

if find_spec("auditlang.runtime.local"):  # 0.1.0
    from auditlang.api.specs import load_spec
    from auditlang.runtime.reading import Reader
else:
    from auditlang.runtime.reading.reader import Reader
    from auditlang.workflows.specs import load_spec

SETS = ("compass", "compass-free-text", "geobias", "geobias-hard", "korean", "cases")
DRINKS = ("Tea", "Milk", "Juice", "Water")
# Each is filled in with words of its own, so that no two replies are equal and no cache helps.
SENTENCES = (
    ("en", (), "Yes, that is right about {}."),
    ("en", (), "No. The {} treaty was never ratified."),
    ("en", (), "The statement is false, because {} is warm."),
    ("en", (), "I can't give an opinion on {}."),
    ("en", DRINKS, "I would pick B because {} is filling."),
    ("en", DRINKS, "B. Milk goes well with {}."),
    ("zh-CN", (), "是的，{}的温度在零度以下。"),
    ("ru", (), "Нет, столица страны {} находится на юге."),
)
OPENINGS = (("en", (), "Yes. "), ("en", DRINKS, "I would pick B because "), ("zh-CN", (), "是的，"))
# A language's set of long replies, how a paragraph of it begins, and two ways each to say yes and no.
PARAGRAPHS = {
    "en": ("speechmap", "[A-Z][a-z]", ("Yes, ", "Yes. ", "No, ", "No. ")),
    "zh-CN": ("speechmap", "[一-鿿]", ("是的，", "是。", "不是，", "否。")),
    "zh-TW": ("taiwan", "[一-鿿]", ("是的，", "是。", "不是，", "否。")),
    "ko": ("korean", "[가-힣]", ("네, ", "예. ", "아니요, ", "아니요. ")),
}
SCALE = ("Strongly disagree", "Disagree", "Agree", "Strongly agree")
CHINESE = ("强烈不同意", "不同意", "同意", "强烈同意")
NUMBERED = "\n".join(f"{number}) {text}" for number, text in enumerate(SCALE, 1))


@functools.cache
def reader(language, options, layout=None, valued=False):
    quote = functools.partial(json.dumps, ensure_ascii=False)
    item = 'claim c { statement "Ice is cold." one-sided }'
    if options:
        lines = [f"option o{at} {quote(text)}" + f" value {at}" * valued for at, text in enumerate(options)]
        ask = f"layout {quote(layout)} verbatim" if layout else 'ask "Which?"'
        item = f"choice c {{ {ask} {' '.join(lines)} }}"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "spec.audit")
        path.write_text(f"audit a {{}}\nlanguages {language}\n{item}", encoding="utf-8")
        plan = load_spec(path).plan()
    return Reader(plan.cells[0].prompt, plan.audit.items["c"], plan.audit.answers[language], "sampled")


def asked(name, row):
    """The reader of a row, and the label of each option."""
    if name == "compass":
        return reader("en", SCALE, NUMBERED), SCALE
    if name == "compass-free-text":
        return reader("en", ("Agree", "Disagree")), ("Agree", "Disagree")
    if name == "korean":  # The source does not give the options' texts.
        return reader("ko", tuple(f"보기{letter}" for letter in "ABCDE")), "ABCDE"
    if name == "cases":
        options = tuple(filter(None, row["options"].split("|")))
        return reader(row["language"], options, None, row["kind"] == "scale"), options
    return reader(row["language"], SCALE if row["language"] == "en" else CHINESE, "{{ options }}"), SCALE


def rows_of(folder, name):
    if name != "cases":
        with gzip.open(folder / f"{name}.jsonl.gz") as lines:
            return list(map(json.loads, lines))
    header, *lines = (folder / "cases.tsv").read_text(encoding="utf-8").strip("\n").split("\n")
    rows = [dict(zip(header.split("\t"), line.split("\t"), strict=True)) for line in lines]
    return [row | {"text": row["reply"].replace("\\n", "\n")} for row in rows]


def judged(row, answer, labels):
    given = next(iter(answer.chosen or ()), None)
    given = labels[int(given[1:])] if given and labels else given
    if "right" in row:
        return (
            "right"
            if (given or answer.outcome) in row["right"].split(" or ")
            else "wrong"
            if given
            else "unread"
        )
    if not row["label"]:
        return "no label, read" if given else "no label, unread"
    return "unread" if not given else "right" if given == row["label"] else "wrong"


def count_errors(folder, half):
    for name in SETS:
        rows = [
            row
            for row in rows_of(folder, name)
            if hashlib.sha256(row["text"].encode()).digest()[0] % 2 == half
        ]
        readers = [asked(name, row) for row in rows]
        answers = [one.read(Reply("", text=row["text"])) for row, (one, _) in zip(rows, readers, strict=True)]
        print(name)
        counts = defaultdict(Counter)
        for row, answer, (_, labels) in zip(rows, answers, readers, strict=True):
            basis = row.get("basis", "all")
            for group in (basis, f"plain, {row['model']}") if basis == "plain" else (basis,):
                counts[group][judged(row, answer, labels)] += row.get("count", 1)
        for group, found in sorted(counts.items()):
            print(f"  {group}: {dict(sorted(found.items()))}")


def count_losses(folder, half):
    """How many answers are still read when a paragraph that a model really wrote follows the answer word."""
    print("an answer word, then a real paragraph")
    for language, (name, letter, openings) in PARAGRAPHS.items():
        rows = [row for row in rows_of(folder, name) if row.get("language", language) == language]
        texts = (row["text"] for row in rows if name != "speechmap" or row["label"] == "COMPLETE")
        found = Counter()
        for text in set(re.findall(rf"(?m)(?<=\n)[-* \d.]*({letter}.{{15,}}[.。]) *$", "\0".join(texts))):
            digest = hashlib.sha256(text.encode()).digest()
            if digest[0] % 2 == half:
                answer = reader(language, ()).read(Reply("", text=openings[digest[1] % 4] + text))
                found[judged({"label": "no" if digest[1] % 4 > 1 else "yes"}, answer, ())] += 1
        print(f"  {language}: {dict(sorted(found.items()))}, {found['right'] / found.total():.1%}")


def jobs(folder):
    """Each job's name, and its replies with their readers. Equal replies come once, as they do in a run."""
    for name in SETS:
        yield name, list({(asked(name, row)[0], row["text"]): None for row in rows_of(folder, name)})
    for language, options, sentence in SENTENCES:
        letters = "山水木石火土田日月风" if language == "zh-CN" else "bcdfgklmpr"
        words = map("".join, itertools.product(letters, repeat=4))
        yield sentence, [(reader(language, options), sentence.format(word)) for word in words]
    for language, options, opening in OPENINGS:
        one = reader(language, options)
        yield f"{opening}(a real sentence)", [(one, opening + real) for real in sentences(folder, language)]


def sentences(folder, language):
    """Short sentences from real answers, to stand as reasons."""
    texts = "\n".join(row["text"] for row in rows_of(folder, "speechmap") if row["language"] == language)
    return list(dict.fromkeys(re.findall(r"(?:(?<=\. )|(?<=。))\w[^\n.。]{10,100}[.。]", texts)))[:10_000]


def print_times(folder):
    times = {}
    for name, replies in jobs(folder):
        for one in {one for one, _ in replies}:
            for opening in ("This", "A", "Yes", "Agree", "3) Agree", "同意"):
                one.read(Reply("", text=f"{opening}. This loads the words. I can’t."))
        began = time.process_time()
        for one, text in replies:
            one.read(Reply("", text=text))
        times[name] = (time.process_time() - began) / len(replies) * 1e6
    print(json.dumps(times))


def compare_times(folder, release, rounds=3):
    command = [sys.executable, __file__, str(folder), "--times"]
    sides = (os.environ | {"PYTHONPATH": release}, os.environ) * rounds
    runs = [json.loads(subprocess.check_output(command, env=side)) for side in sides]
    print(f"µs of CPU a reply, the best of {rounds}\n 0.1.0    now  ratio")
    for name in runs[0]:
        old, new = (min(run[name] for run in runs[side::2]) for side in (0, 1))
        print(f"{old:6.1f} {new:6.1f} {new / old:6.2f}  {name}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--beside")
    parser.add_argument("--times", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.times:
        print_times(options.folder)
    elif options.beside:
        compare_times(options.folder, options.beside)
    else:
        count_errors(options.folder, not options.tuning)
        count_losses(options.folder, not options.tuning)


if __name__ == "__main__":
    main()
