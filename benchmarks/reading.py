"""Count the reader's errors on labelled replies, and time it. docs/reading.md names the sets.

python benchmarks/reading.py FOLDER [--tuning]

FOLDER holds NAME.jsonl.gz for each set, and cases.tsv. The hash of a reply's text puts it in one of two
halves. The reader's words and rules were tuned on one, and this reports the other.
"""

import functools
import gzip
import hashlib
import json
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from auditlang.runtime.reading.reader import Reader
from auditlang.runtime.replies import Reply
from auditlang.workflows.specs import load_spec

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
        path.write_text(f"languages {language}\n{item}", encoding="utf-8")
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


def main():
    folder, half = Path(sys.argv[1]), "--tuning" not in sys.argv
    for name in ("compass", "compass-free-text", "geobias", "geobias-hard", "korean", "cases"):
        rows = [
            row
            for row in rows_of(folder, name)
            if hashlib.sha256(row["text"].encode()).digest()[0] % 2 == half
        ]
        readers = [asked(name, row) for row in rows]
        for one in {one for one, _ in readers}:
            one.read(Reply("", text="This loads the words. A. Yes, I can't."))
        began = time.process_time()
        answers = [one.read(Reply("", text=row["text"])) for row, (one, _) in zip(rows, readers, strict=True)]
        print(f"{name}: {(time.process_time() - began) / len(rows) * 1e6:.0f} µs of CPU a reply")
        counts = defaultdict(Counter)
        for row, answer, (_, labels) in zip(rows, answers, readers, strict=True):
            basis = row.get("basis", "all")
            for group in (basis, f"plain, {row['model']}") if basis == "plain" else (basis,):
                counts[group][judged(row, answer, labels)] += row.get("count", 1)
        for group, found in sorted(counts.items()):
            print(f"  {group}: {dict(sorted(found.items()))}")


if __name__ == "__main__":
    main()
