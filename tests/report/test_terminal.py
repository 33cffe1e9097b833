import pytest
from rich.cells import cell_len
from support.scripted import audited

from auditlang.analysis.respondents import says_yes
from auditlang.report.terminal.layout import bar, fitting
from auditlang.report.terminal.results import render
from auditlang.report.wording import figure

LONG = "很長的名字" * 12
ODD = "\n".join(
    [
        f'audit odd {{ title "{LONG}" }}',
        "languages en, zh-TW",
        *(f'claim "{LONG}{n}" {{ tags all statement "S{n}" negation "N{n}" }}' for n in range(4)),
        f'variant "{LONG}" {{ level "{"v" * 70}" {{ state who "x" }} }}',
        f'index "{"i" * 90}" {{ +tag all }}',
        "measure each = mean(agreement) by item",
        "measure huge = 1000000000000 * mean(yes) + mean(gap)",
        "measure total = count(outcome is answered)",
        f'family f {{ compare "{"i" * 90}" across model compare huge across language }}',
        "require mean(yes) < 0.5",
    ]
)


@pytest.fixture(scope="module")
def crowded():
    return audited(ODD, **{f"{n}-{LONG if n % 2 else 'm' * 100}": says_yes for n in range(12)})


@pytest.mark.parametrize("everything", [False, True])
def test_it_always_fits_80_columns_and_holds_no_control_character(sample, crowded, everything):
    for results in (sample, crowded):
        lines = render(results, everything).split("\n")
        assert max(map(cell_len, lines)) <= 80
        assert all(line.isprintable() for line in lines)


def test_it_leads_with_the_findings_and_says_what_it_leaves_out(crowded):
    text = render(crowded)
    assert text.split("\n\n")[1].startswith("! The gate fails")
    flowing = " ".join(text.split())
    assert flowing.count("says yes to both") == 1
    assert "and 7 more." in flowing
    assert flowing.endswith("`audit report --all` shows everything.")
    assert " ".join(render(crowded, everything=True).split()).count("says yes to both") == 12


def test_a_bar_shows_the_estimate_within_its_interval():
    assert bar(0.75, 0.25, 1.0, (0, 1)) == "····────┼───●────"


def test_a_wide_table_keeps_every_cell_beside_its_key():
    header = ["model", "language", *(f"column{n}" for n in range(20))]
    rows = [["m" * 70, language, *(f"{language}.{n}" for n in range(20))] for language in ("en", "fr")]
    lines = fitting(header, rows, range(2, 22))
    assert max(map(cell_len, lines)) <= 80
    for row in rows:
        own = [line.split() for line in lines if row[1] in line.split()]
        assert [word for words in own for word in words if "." in word] == row[2:]


def test_a_rare_event_is_never_rounded_to_none_or_all():
    assert [figure(rate, "rate") for rate in (0, 1e-6, 0.99996, 1)] == ["0%", "0.0001%", "99.996%", "100%"]
