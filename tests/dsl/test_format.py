import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.specs import specs

from auditlang import stdlib
from auditlang.cli import audit
from auditlang.workflows.formatting import format_files, format_text

TOKEN = re.compile(r'#[^\n]*|"(?:[^"\\]|\\.)*"|[-+]?[\w.%-]+|[<>=!]=|\S')
SEEDED = settings(
    max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
UNTIDY = '''

# About.
languages en,zh-TW , zh-CN from zh-TW by opencc ( "t2s" )
claim ice{tags a,b   # Why.

\t\t
statement{en "Ice is cold." zh-TW "冰很冷。"}negation {en "Ice is not cold."
zh-TW "冰不冷。"}
   # Last.

}

choice c { ask """
    Kept  as it is.
""" option a "Red" is warm option blue "Blue" also "Navy","Sky"
state s { en "A sentence that is long enough that it will not fit beside the other one."
zh-TW "另一個放不進同一行的長句子。" } }
variant v on(c or ice){level a{order reversed} level other{repeats 2 temperature 1}}
table t { columns id,name row "a","Ash" row "long","Larch" }
index i {+ice,- tag b}range -1 to +1
measure a-long-name = 2*count(option is warm where language=="en")/count(true)- 1
on choice pool language title "A title"
signal s = contains("one long phrase", "another long phrase")
or contains("a third long phrase") or matches("and a fourth")
# The end.'''


def test_the_style(snapshot):
    formatted = format_text(UNTIDY)
    assert formatted == snapshot
    assert format_text(formatted) == formatted


@pytest.mark.parametrize(("text", "formatted"), [("", ""), ("\n\n # a \n\n\n#b", "# a\n\n#b\n")])
def test_a_file_without_statements(text, formatted):
    assert format_text(text) == formatted


@SEEDED
@given(text=specs(), random=st.randoms(use_true_random=True))
def test_formatting_keeps_the_plan_and_comments_and_is_idempotent(plan, text, random):
    gaps = [" "] * 20 + ["\n", "\n\n\n", "\t", "  # note {}\n", "\n# own {}\n", "\n\n# far {}\n\n"]
    tokens = TOKEN.findall(text)
    untidy = "".join(
        token + ("\n" if token[0] == "#" else random.choice(gaps).format(at))
        for at, token in enumerate(tokens)
    )
    formatted = format_text(untidy)

    assert format_text(formatted) == formatted
    assert TOKEN.findall(formatted) == TOKEN.findall(untidy)
    assert not re.search(r"(?m)[ \t]$|\n\n\n", formatted)
    before, after = plan("", {"spec.audit": text}), plan("", {"spec.audit": formatted})
    assert (after.cells, after.audit.measures) == (before.cells, before.audit.measures)


@SEEDED
@given(text=specs(), random=st.randoms(use_true_random=True))
def test_the_style_does_not_depend_on_how_a_spec_was_laid_out(text, random):
    tokens = [token for token in TOKEN.findall(text) if token[0] != "#"]
    scattered = "".join(token + random.choice([" ", "\n", "\t  ", "\n    "]) for token in tokens)
    assert format_text(scattered) == format_text(" ".join(tokens))


def test_the_standard_library_is_formatted():
    assert format_files([Path(stdlib.__file__).parent], write=False) == []


def test_the_command(write):
    write("", {"spec.audit": "\ufeffseed   1\r\n", "sub/b.audit": "seed 2\n", ".venv/c.audit": "seed  3"})
    spec = Path("spec.audit")
    spec.chmod(0o640)

    def run(*arguments):
        result = CliRunner().invoke(audit, ["fmt", *arguments])
        return result.exit_code, result.output

    assert run("--check") == (1, "would format spec.audit\n")
    assert run() == (0, "formatted spec.audit\n")
    assert (spec.read_bytes(), spec.stat().st_mode & 0o777) == (b"seed 1\n", 0o640)
    assert run("--check") == (0, "nothing to change\n")
    assert sorted(path.name for path in Path().iterdir()) == [".venv", "spec.audit", "sub"]
    assert run("nowhere.audit")[0] == 2


def test_nothing_is_written_if_any_file_has_a_syntax_error(write):
    write("", {"a.audit": "seed   1", "spec.audit": "seed “1”"})
    result = CliRunner().invoke(audit, ["fmt"])
    assert (result.exit_code, Path("a.audit").read_text()) == (1, "seed   1")
    assert "curly quote" in result.output
