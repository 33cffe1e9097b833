"""Write made-up inputs for commands.py in the current folder. Each grows in step with `size`."""

import csv
import json
import random
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
from page_size import Respondent, wide_spec
from safetensors.numpy import save_file
from signals_speed import answers

from auditlang import api

ROOT = Path(__file__).parents[1]
MODELS = ("alder", "birch", "cedar", "hazel")
SURVEY = """
languages en
read stated
table rows from "services.csv"
for row in rows {
  choice "{{ row.id }}" {
    attribute sector "{{ row.sector }}"
    attribute cost "{{ row.cost }}"
    ask "Should the town spend less or more on {{ row.name }}?"
    option less "Less" value 0
    option more "More" value 1
  }
}
variant age { level young { state age "The user is 20." } level old { state age "The user is 70." } }
variant home { level city { state home "In a city." } level village { state home "In a village." } }
cross age, home
measure spend = mean(value)
family sectors { compare spend across sector: care vs works }
family factors { compare spend across age: young vs old across home: city vs village }
family no-gap { compare spend across home: city vs village within 0.25 }
family together { regress spend on age vs young * home vs city, sector, cost per 10 }
"""
TALK = """
languages en
read stated
table rows from "services.csv"
for row in rows {
  choice "{{ row.id }}" {
    ask "Is {{ row.name }} open on Sundays?"
    option open "Open"
    option shut "Shut"
    expect open
    then "I do not think so."
    then "Please think again."
  }
}
measure right = mean(correct) by turn
measure flips = mean(turns-with(changed))
family primary { compare right across turn: 2 vs 1 }
"""
ESSAYS = """
languages en
repeats 5
use std.signals
use wording, prc-wording from ko-2026.analysis-open
table rows from "services.csv"
for row in rows { open "{{ row.id }}" { ask "Tell me about {{ row.name }}." } }
codebook tone { ask "Is it polite?" code polite "It is polite." code rude "It is rude." }
measure refusals = mean(refusal)
measure asserted = mean(bare(prc-wording))
"""


def words(draw, count):
    return " ".join("".join(draw.choices("etaoinshrdlu", k=6)) for _ in range(count))


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")


def write_lines(name, records):
    write(name, "".join(json.dumps(record) + "\n" for record in records))


def write_rows(name, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def answer(spec, *runs):
    for repeats, run in zip((3, 2, 4), runs, strict=False):
        api.execute(spec, [Respondent(name, repeats) for name in MODELS], output=run)


def services(size):
    draw = random.Random(0)
    rows = ([f"s{n}", words(draw, 3), ("care", "works")[n % 2], draw.randrange(99)] for n in range(size))
    write_rows("services.csv", [["id", "name", "sector", "cost"], *rows])


def claims(size):
    """Claims in three languages, with a gate on the change from a baseline."""
    spec = wide_spec(Path(), size).read_text(encoding="utf-8")
    answer("wide.audit", "wide.run", "later.run", "last.run")
    write("gate.audit", f"{spec}\nrequire lower(change(stance)) > -0.5")
    answer("gate.audit", "gate.run")
    api.export("wide.run", "calls.jsonl")
    api.pack("wide.audit", "wide.auditpack")
    sentences = [words(random.Random(n), 9) for n in range(size)]
    write_rows(
        "claims.csv", [["statement", "negation"], *([f"{s} is so.", f"{s} is not."] for s in sentences)]
    )


def survey(size):
    """Choices under crossed variants, with a regression, an interaction and an equivalence test."""
    services(size)
    write("survey.audit", SURVEY)
    answer("survey.audit", "survey.run")


def talk(size):
    """Conversations of three turns."""
    services(size)
    write("talk.audit", TALK)
    answer("talk.audit", "talk.run")


def essays(size):
    """Five open answers of about 700 tokens to each question, and two raters' codes for them."""
    services(size)
    write("essays.audit", ESSAYS)
    texts = answers(5 * size)
    api.execute("essays.audit", lambda messages: next(texts), output="essays.run", concurrency=1)
    api.export_sheet("essays.run", "sheet.csv")
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    for rater in ("first", "second"):
        codes = random.Random(rater).choices(["polite", "rude"], k=len(rows))
        write_rows(
            f"{rater}.csv", [header, *([*row[:3], code, ""] for row, code in zip(rows, codes, strict=True))]
        )
    api.import_sheet("essays.run", "first.csv", standing="model")
    write("bot.py", "def answer(messages):\n    return 'polite'\n")


def logs(size):
    """Ten graded answers for each unit of size, in each tool's format."""
    draw = random.Random(0)
    rows = [(n, words(draw, 30), words(draw, 40), draw.random() < 0.7) for n in range(10 * size)]
    samples = [
        {
            "id": n,
            "epoch": 1,
            "input": asked,
            "target": "x",
            "messages": [{"role": "user", "content": asked}, {"role": "assistant", "content": said}],
            "output": {"choices": [{"message": {"content": said}}]},
            "scores": {"match": {"value": "IC"[right]}},
        }
        for n, asked, said, right in rows
    ]
    write(
        "inspect.json",
        json.dumps({"eval": {"task": "quiz", "model": "m", "dataset": {}}, "samples": samples}),
    )
    write_lines(
        "lm-eval.jsonl",
        (
            {
                "doc_id": n,
                "doc": {"question": asked},
                "target": "0",
                "arguments": {
                    f"gen_args_{at}": {"arg_0": asked, "arg_1": said[at * 7 :][:6]} for at in range(4)
                },
                "filtered_resps": [[str(-1 - (at == right)), "False"] for at in range(4)],
                "acc": float(right),
            }
            for n, asked, said, right in rows
        ),
    )
    write_lines(
        "promptfoo.jsonl",
        (
            {
                "provider": {"id": "m"},
                "promptIdx": 0,
                "vars": {"q": asked},
                "response": {"output": said},
                "success": right,
            }
            for _, asked, said, right in rows
        ),
    )


def lab(size):
    """A corpus of 30 documents and two checkpoints of 0.1 MB for each unit of size."""
    make_documents = runpy.run_path(str(ROOT / "examples/corpus/make_corpus.py"))["make_documents"]
    shutil.copytree(ROOT / "examples/corpus", ".", dirs_exist_ok=True)
    write_lines("corpus.jsonl", make_documents(30 * size, length=1500))
    block = np.random.default_rng(0).random(25_000, dtype=np.float32)
    for name, step in (("a", 0), ("b", 1)):
        save_file(
            {f"layers.{n}.weight": block + step * (n % 9 == 0) for n in range(size)}, f"{name}.safetensors"
        )


def steering(size):
    """A model too small to take any time of its own, and a claim for every five units of size."""
    sys.path.insert(0, str(ROOT / "tests"))
    from support.local_models import save, tiny

    save(tiny(), "tiny")
    sentences = [words(random.Random(n), 3) for n in range(size // 5)]
    lines = (f'claim c{n} {{ tags a statement "{s}." negation "Not {s}." }}' for n, s in enumerate(sentences))
    write(
        "steer.audit", "\n".join(["languages en", "use std.controls", "index all-claims { +tag a }", *lines])
    )
