"""Whether `audit check` refuses a spec past each limit within 2 s and 300 MB."""

import io
import json
import sys
import tempfile
import zipfile
from pathlib import Path

from compile_speed import AUDIT, measure

HEAD = "languages en\n"
CLAIM = 'claim c { statement "It is so." negation "It is not so." }\n'
OPEN = 'open o { ask "Why?" }\n'
LANGUAGES = "languages " + ", ".join(f"en-{n}" for n in range(200)) + "\n"


def lines(template, count):
    return "".join(
        template.replace("NEXT", str(n + 1)).replace("NUMBER", str(n)) + "\n" for n in range(count)
    )


def looped(rows, body, rest="", head=HEAD):
    return {
        "spec.audit": f'{head}table t from "t.csv"\nfor a in t {{ {body} }}\n{rest}',
        "t.csv": "n\n" + lines("NUMBER", rows),
    }


def table(name, content):
    return {"spec.audit": f'{HEAD}{OPEN}table t from "{name}"', name: content}


def workbook(cells, padding=0):
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="a" Type="' + links + '/{}" Target="{}"/></Relationships>'
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", link.format("officeDocument", "xl/workbook.xml"))
        archive.writestr("xl/_rels/workbook.xml.rels", link.format("worksheet", "worksheets/sheet1.xml"))
        sheets = '<sheets><sheet name="S" sheetId="1" r:id="a"/></sheets>'
        archive.writestr("xl/workbook.xml", f'<workbook {main} xmlns:r="{links}">{sheets}</workbook>')
        with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.write(f"<worksheet {main}><sheetData>{cells}</sheetData>".encode())
            for _ in range(padding):
                sheet.write(b" " * 1_000_000)
            sheet.write(b"</worksheet>")
    return content.getvalue()


def chain(kind, first, step, length):
    steps = "".join(f"{kind} x{n + 1} = {step.replace('@', f'x{n}')}\n" for n in range(length))
    return f"{HEAD}{OPEN}{CLAIM}{kind} x0 = {first}\n{steps}"


ITEM = 'open "{{ a.n }}" { ask "Why {{ a.n }}?" }'
PAIRS = 'for b in t { open "{{ a.n }}-{{ b.n }}" { ask "Why?" } }'
LEVELS = lines('level lNUMBER { system "NUMBER" }', 900)
CELL = "<c><v>1</v></c>"

# Each makes a spec's text, or its files by name.
CASES = {
    "file size": lambda: HEAD + OPEN + "#" * 5_000_000,
    "brackets": lambda: HEAD + OPEN + "measure m = " + "(" * 1_000_000,
    "operators": lambda: HEAD + OPEN + "measure m = " + "not " * 500_000,
    "long sum": lambda: HEAD + OPEN + "measure m = 1" + " + 1" * 500_000,
    "long sum of calls": lambda: HEAD + CLAIM + "measure m = 1" + " + mean(yes, 1)" * 200_000,
    "deep in the end": lambda: HEAD + "read a" + ",a" * 240_000 + " signal s = " + "(" * 100,
    "long list": lambda: HEAD + OPEN + "read a" + ",a" * 1_900_000,
    "nested loops": lambda: looped(1000, "for b in t { for c in t { " + ITEM + " } }"),
    "loops that match nothing": lambda: looped(1000, "for b in t { for c in t where 1 == 2 { } }"),
    "items": lambda: looped(1000, PAIRS),
    "items behind a where": lambda: looped(1000, PAIRS.replace("in t", "in t where a.n != b.n")),
    "options": lambda: looped(
        1000, 'choice "{{ a.n }}" { ask "?" for b in t { option "{{ b.n }}" "{{ b.n }}" } }'
    ),
    "prompts by languages": lambda: looped(200_000, ITEM, head=LANGUAGES),
    "prompts by levels": lambda: looped(5000, ITEM, f"variant v {{ {LEVELS} }}"),
    "prompts by rotations": lambda: looped(
        10_000,
        'choice "{{ a.n }}" { ask "{{ a.n }}?" options s }',
        "labels s {" + lines('option oNUMBER "NUMBER"', 250) + "} variant v { level r { order rotated } }",
    ),
    "calls": lambda: looped(5000, ITEM, "repeats 10000"),
    "levels": lambda: looped(
        5000, 'variant "v{{ a.n }}" { level "l{{ a.n }}" { system "{{ a.n }}" } }', OPEN
    ),
    "crosses": lambda: (
        HEAD
        + OPEN
        + lines('variant vNUMBER { level aNUMBER { system "a" } level bNUMBER { system "b" } }', 40)
        + "cross "
        + ", ".join(f"v{n}" for n in range(40))
    ),
    "framings": lambda: looped(
        20_000,
        'claim "{{ a.n }}" { statement "{{ a.n }}" one-sided } framing "{{ a.n }}" { ask "{{ sentence }}" }',
    ),
    "wording": lambda: {
        "spec.audit": HEAD
        + 'table t from "t.csv" for a in t { open o { ask "'
        + "{{ a.n }}" * 50_000
        + '" } }',
        "t.csv": "n\n" + "字" * 100_000,
    },
    "wording in prompts": lambda: looped(
        20_000, ITEM, 'variant v { level l { ask "{{ question }}' + "x" * 90_000 + '" } }'
    ),
    "wrapped questions": lambda: (
        HEAD
        + OPEN
        + lines('variant vNUMBER { level lNUMBER { ask "' + "{{ question }}" * 1000 + '" } }', 4)
        + "cross v0, v1, v2, v3"
    ),
    "doubling signals": lambda: chain("signal", 'contains("a")', "@ or @", 60),
    "signals of many words": lambda: chain(
        "signal", "contains(" + lines('"wNUMBER",', 4000) + '"b")', "@ or @", 7
    ),
    "doubling measures": lambda: chain("measure", "mean(yes)", "@ + @", 60),
    "measures": lambda: looped(50_000, 'measure "m{{ a.n }}" = mean(yes)', CLAIM),
    "selections": lambda: looped(
        1900,
        'measure "m{{ a.n }}" = mean(yes)',
        'for a in t { for b in u { claim "{{ a.n }}-{{ b.n }}" { statement "x" one-sided } } }'
        "table u { columns n " + lines('row "NUMBER"', 6) + "}",
    ),
    "doubling uses": lambda: {
        "spec.audit": HEAD + OPEN + 'use "f0.audit"',
        **{f"f{n}.audit": f'use "f{n + 1}.audit", "f{n + 1}.audit"' for n in range(100)},
    },
    "files": lambda: {
        "spec.audit": HEAD + OPEN + lines('use "fNUMBER.audit"', 600),
        **{f"f{n}.audit": "" for n in range(600)},
    },
    "pattern": lambda: HEAD + OPEN + 'signal s = matches("\\pL{1000}\\pL{1000}")',
    "patterns": lambda: HEAD + OPEN + lines('signal sNUMBER = matches("\\pL{400}NUMBER")', 1900),
    "word lists": lambda: HEAD + OPEN + "terms t { loaded " + '"word", ' * 20_000 + '"x" }',
    "table size": lambda: table("t.csv", "n\n" + "x" * 70_000_000),
    "table cells": lambda: table("t.csv", "a,b\n" + ",\n" * 10_000_000),
    "wide header": lambda: table("t.csv", ",".join(f"c{n}" for n in range(20_000)) + "\n" + "x,x\n" * 20_000),
    "sparse JSON lines": lambda: table("t.jsonl", lines('{"kNUMBER": 1}', 100_000)),
    "deep JSON line": lambda: table("t.jsonl", '{"a":' * 500_000),
    "long JSON line": lambda: table("t.jsonl", '{"a":[' + "[]," * 15_000_000 + "1]}"),
    "sparse workbook": lambda: table(
        "t.xlsx", workbook(f'<row r="1">{CELL}</row><row r="1048576"><c r="XFD1048576"><v>1</v></c></row>')
    ),
    "workbook without positions": lambda: table(
        "t.xlsx", workbook(f"<row>{CELL * 16_000}</row>" + f"<row>{CELL}</row>" * 100_000)
    ),
    "packed workbook": lambda: table("t.xlsx", workbook(f"<row>{CELL}</row>", padding=200)),
}


def write(name, folder):
    files = CASES[name]()
    for file, content in (files if isinstance(files, dict) else {"spec.audit": files}).items():
        (folder / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "spec.audit"


def main():
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            run = measure([AUDIT, "check", "--json", write(name, Path(folder))])
        errors = [
            one for one in json.loads(run.output or "{}").get("diagnostics", []) if one["severity"] == "error"
        ]
        verdict = "ok" if errors and run.seconds <= 2 and run.megabytes <= 300 else "MISSED"
        message = errors[-1]["message"][-70:] if errors else "not refused"
        cost = f"{run.seconds:5.2f} s ({run.processor:.2f} of processor) {run.megabytes:4.0f} MB"
        print(f"{name:28}{cost}  {verdict:7}{message}", flush=True)


if __name__ == "__main__":
    main()
