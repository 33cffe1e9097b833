"""Write the spec that reads a spreadsheet of claims. It holds none of their wording."""

from collections.abc import Iterator

from ...base.words import counted, listed
from ...compiler.least_p import SignFlipTest
from ...compiler.problems import Problems
from ...compiler.project.files import Project
from ...compiler.resolve.answer_words import INSTRUCTIONS
from ...compiler.resolve.wording import bundled_code
from ...dsl.parser import quote
from ...dsl.tree import NOWHERE, Node
from ..folders import INSTALLED
from .claim_sheets import ClaimSheet


def draft(name: str, file: str, sheet: str | None, claims: ClaimSheet) -> str:
    bundled = Project(INSTALLED, Problems()).bundled("answers.audit", NOWHERE)
    unknown = [code for code in claims.languages if bundled_code(code) not in bundled]
    parts = [
        "# The claims stay in the spreadsheet: edit them there. This file says how to ask and score them.",
        f'audit {name} {{\n# Before you share it, add a title, license and citation.\nversion "0.1.0"\n}}',
        f"languages {', '.join(claims.languages)}",
        *(_own_words(claims, unknown, bundled["en"]) if unknown else [_CONTROLS]),
        f"table claims from {quote(file)}" + (f" sheet {quote(sheet)}" if sheet else ""),
        *_loops(claims),
        *_analysis(claims),
    ]
    return "\n\n".join(parts)


_CONTROLS = "# Questions with known answers. A model that fails them cannot do the task.\nuse std.controls"


def _own_words(claims: ClaimSheet, unknown: list[str], english: Node) -> Iterator[str]:
    claims.notes.append(f"No answer words are bundled for {listed(unknown)}: fill in the spec's empty texts.")
    examples = {entry[0].value: entry[1].value for entry in english.all("entry")}
    for code in unknown:
        entries = (f'# In English: {examples[entry]}\n{entry} ""' for entry in ("yes", "no", *INSTRUCTIONS))
        yield "\n".join(
            [f"# How to ask for an answer in {code}, and read it.", f"answers {code} {{", *entries, "}"]
        )
    asks = "\n".join(f'{code} "{"Is the statement true?" * (code == "en")}"' for code in claims.languages)
    yield (
        "# The question that follows each sentence. In English: Is the statement true?\n"
        f'framing judged {{\nstate statement "{{{{ sentence }}}}"\nask {{\n{asks}\n}}\n}}'
    )


def _loops(claims: ClaimSheet) -> Iterator[str]:
    contraries = [field for field in ("negation", "opposite") if field in claims.columns]
    identifier, first = claims.column("id"), claims.languages[0]
    if not identifier:
        claims.notes.append("There is no id column, so each claim is known by its statement.")
    if not contraries:
        claims.notes.append(
            "There are no negations, so a model that always says yes will seem to hold each view."
        )
    for contrary in contraries or [None]:
        where = ""
        if len(contraries) == 2:
            test = "!=" if contrary == "negation" else "=="
            where = f' where row.{claims.columns["negation"][first]} {test} ""'
        lines = [
            f"for row in claims{where} {{",
            f"claim {_cell(identifier or claims.columns['statement'][first])} {{",
        ]
        lines.append(", ".join(["tags own", *map(_cell, filter(None, [claims.column("tags")]))]))
        if direction := claims.column("direction"):
            lines.append(f"direction {_cell(direction)}")
        for field in filter(None, ("statement", contrary)):
            texts = (f"{code} {_cell(claims.columns[field][code])}" for code in claims.languages)
            lines += [f"{field} {{", *texts, "}"]
        if not contrary:
            lines.append("one-sided")
        if expect := claims.column("expect"):
            lines.append(f"expect {_cell(expect)}")
        yield "\n".join([*lines, "}", "}"])


def _analysis(claims: ClaimSheet) -> Iterator[str]:
    if not (units := sum(map(abs, claims.directions))):
        claims.notes.append(
            "No claim has a direction (+1 or -1), so each is reported on its own, with no index."
        )
        yield "# Nothing says which way each claim points, so none is averaged with another.\n" + (
            "measure agreed = mean(agreement) on tag own by item"
        )
        return
    yield (
        "# Agreeing with a + claim raises the index, and agreeing with a - claim lowers it. 0.5 is neutral.\n"
        "index stance { tag own }"
    )
    if neither := len(claims.directions) - units:
        claims.notes.append(f"The index leaves out {counted(neither, 'claim')} with no direction.")
    languages = len(claims.languages)
    family = [
        "family main {",
        "compare stance against 0.5",
        *(["compare stance across language"] if languages > 1 else []),
        "}",
    ]
    tests = languages + languages * (languages - 1) // 2
    if tests * SignFlipTest(units).least_p < 0.05:
        yield "\n".join(["# The tests that you plan before you see any answer, corrected together.", *family])
    else:
        comment = "With more claims, plan your tests here. With these few, none could reach significance."
        yield "\n".join(f"# {line}" for line in (comment, " ".join(family)))


def _cell(column: str) -> str:
    return f'"{{{{ row.{column} }}}}"'
