"""Figures, tables, the methods section and the narrowing of a report, through the command."""

import csv
import io
import json
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from matplotlib import font_manager, image
from support.reports import FORMULA, HOSTILE_ITEM, HOSTILE_MODEL, LATEX, SCRIPT
from support.runs import run

from auditlang.analysis.measures.breakdown import Breakdown
from auditlang.api.publishing import figure_names, table_names, table_text, write_figure
from auditlang.api.reports import report
from auditlang.base.errors import UsageError
from auditlang.report.figures.charts import Charts
from auditlang.report.figures.drawing import MUTED, Circle, Label, Link, Path
from auditlang.report.tables import ResultTable

needs_chinese = pytest.mark.skipif(
    not any("CJK" in path for path in font_manager.findSystemFonts()), reason="Noto Sans CJK is not installed"
)


def drawn(results, name):
    (chart,) = [chart for chart in Charts(results, Breakdown(results.run)) if chart.name == name]
    return [mark for drawing in chart.draw()[0] for mark in drawing.marks]


def test_a_dot_and_its_line_stand_where_the_figures_say(sample):
    marks = drawn(sample, "stance")
    ticks = {mark.text: mark.x for mark in marks if isinstance(mark, Label)}
    link = next(mark for mark in marks if isinstance(mark, Link))
    (dot,), (line,) = ([mark for mark in link.marks if isinstance(mark, kind)] for kind in (Circle, Path))
    found = [(x - ticks["0"]) / (ticks["1"] - ticks["0"]) for x in (dot.x, *(x for x, _ in line.points))]
    row = sample.measures[0]
    assert found == pytest.approx([0.9, row.low, row.high])


def test_the_heat_map_tells_yes_saying_from_balance(sample):
    tips = [mark.tip.split("\n")[0] for mark in drawn(sample, "heatmap") if isinstance(mark, Link)]
    assert "c0, compat:elm, ar: agreement 0.20, coherence gap 0.00" in tips
    assert f"c0, {HOSTILE_MODEL}, en: agreement 0.50, coherence gap +0.90" in tips


def test_the_heat_map_of_one_measure_has_only_its_claims(sample, sample_run):
    narrowed = report(sample_run, measures=["stance"])
    every, some = (
        {mark.address["item"] for mark in drawn(results, "heatmap") if isinstance(mark, Link)}
        for results in (sample, narrowed)
    )
    assert (len(some), every - some) == (8, {"台灣"})


def test_a_ranking_puts_each_instruments_leader_on_top(sample):
    links = [mark for mark in drawn(sample, "ranking:instruments") if isinstance(mark, Link)]
    top = min(link.area.points[0][1] for link in links)
    leaders = {
        (link.address["measure"], link.address["model"]) for link in links if link.area.points[0][1] == top
    }
    assert leaders == {("stance", "compat:ash"), ("far", "compat:elm")}


@needs_chinese
@pytest.mark.filterwarnings("error")  # matplotlib warns of each glyph that it lacks.
def test_every_figure_is_drawn_with_hostile_and_chinese_labels(sample, tmp_path):
    names = figure_names(sample)
    assert {"stance", "variants:far", "family:planned", "heatmap", "latency"} <= set(names)
    for name in names:
        write_figure(sample, name, tmp_path / "figure.svg")
        tags = {node.tag.split("}")[1] for node in ElementTree.parse(tmp_path / "figure.svg").iter()}
        assert "path" in tags
        assert not tags & {"script", "img"}


def test_each_format_is_written_and_is_the_same_each_time(sample_run, tmp_path):
    for name in ("a.pdf", "b.pdf", "a.svg", "b.svg", "a.PNG"):
        run("report", sample_run, "--figure", "far", "-o", tmp_path / name)
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    for ending in ("pdf", "svg"):
        assert (tmp_path / f"a.{ending}").read_bytes() == (tmp_path / f"b.{ending}").read_bytes()
    assert image.imread(tmp_path / "a.PNG").std() > 0.05


def test_a_missing_font_is_named_and_nothing_is_written(sample, tmp_path, monkeypatch):
    bundled = [font for font in font_manager.fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", bundled)
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.raises(UsageError, match=r"(?s)台 灣.*fonts-noto-cjk"):
        write_figure(sample, "heatmap", tmp_path / "figure.png")
    assert list(tmp_path.iterdir()) == []


HOSTILE = [SCRIPT, LATEX, FORMULA, "[x](y) *a* `b` | &amp; ~~c~~", "* a -- b", "two\nlines"]


def test_markdown_renders_as_the_text_that_went_in():
    text = ResultTable("t", [{"text": cell, "n": 1} for cell in HOSTILE]).markdown()
    inlines = [
        token for token in MarkdownIt().enable(["table", "strikethrough"]).parse(text) if token.children
    ]
    assert {child.type for token in inlines for child in token.children} == {"text"}
    cells = ["".join(child.content for child in token.children) for token in inlines]
    assert cells[2::2] == [cell.replace("\n", " ") for cell in HOSTILE]


def test_latex_holds_no_command_that_a_cell_gave():
    rows = ResultTable("t", [{"text": cell, "n": -0.5} for cell in HOSTILE]).latex().splitlines()[4:-2]
    assert rows[1] == (
        r"\textbackslash{}input\{secret\} \$x\textasciicircum{}2\$ 100\% \& \_a\_ \#1 & $-$0.500 \\"
    )
    assert all(len(re.findall(r"(?<!\\)&", row)) == 1 and row[0] not in "[*" for row in rows)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_latex_compiles(sample, tmp_path):
    tables = ResultTable("t", [{"text": cell} for cell in HOSTILE]).latex() + table_text(
        sample, "comparisons", "latex"
    )
    source = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "t.tex").write_text(source, encoding="utf-8")
    subprocess.run(
        ["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL
    )


def test_csv_is_unrounded_and_holds_no_formula(sample, sample_run, tmp_path):
    run("report", sample_run, "--table", "measures", "-o", tmp_path / "m.csv")
    with (tmp_path / "m.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["low"]) for row in rows[:9]] == [row.low for row in sample.measures[:9]]
    sample.tables["later"] = [{"item": HOSTILE_ITEM}, {"n": -1, "item": FORMULA}]
    try:
        rows = list(csv.reader(io.StringIO(table_text(sample, "later", "csv").removeprefix("\ufeff"))))
    finally:
        del sample.tables["later"]
    assert rows == [["item", "n"], [f"'{HOSTILE_ITEM}", ""], [f"'{FORMULA}", "-1"]]


def test_every_table_has_a_line_for_each_record(sample, sample_run):
    assert json.loads(run("report", sample_run, "--list", "--json").stdout)["tables"] == table_names(sample)
    for name in table_names(sample):
        records = json.loads(run("report", sample_run, "--table", name, "--json").stdout)
        assert len(table_text(sample, name).splitlines()) == len(records) + 2


def test_methods_give_hashes_versions_dates_and_the_citation(sample, sample_run):
    text = run("report", sample_run, "--methods").stdout
    day = sample.models[0].provenance["first_reply"][:10]
    for fact in (sample.spec["plan_hash"], "sample 2.1", day, "auditlang 0.", "Holm", "Cite me (2026)."):
        assert fact in text


def test_narrowing_keeps_families_whole_and_keeps_the_gate(sample, sample_run):
    for options in (["--measure", "far"], ["--family", "ways"]):
        result = run("report", sample_run, *options, "--json")
        found = json.loads(result.stdout)
        assert result.exit_code == 1
        assert {row["name"] for row in found["measures"]} == {"far"}
        assert found["comparisons"] == [
            row for row in sample.to_json()["comparisons"] if row["family"] == "ways"
        ]
        assert found["tables"]["rankings"] == []
        assert not any("stance" in finding["text"] for finding in found["findings"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--measure", "stanec"], "Did you mean `stance`?"),
        (["--table", "mesures"], "Did you mean `measures`?"),
        (["--figure", "stance"], "needs -o"),
        (["--figure", "stance", "-o", "x.jpg"], ".svg, .pdf or .png"),
        (["-o", "x.html"], "use --html FILE"),
        (["--html", "RUN"], "is a run file"),
        (["--html", "no/such/folder.html"], "cannot write"),
    ],
)
def test_wrong_usage_is_explained(sample_run, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    result = run("report", sample_run, *(sample_run if word == "RUN" else word for word in options))
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in result.stderr


def test_the_terminal_report_and_the_gate_import_no_plotting(sample_run, tmp_path):
    words = ["report", str(sample_run), "--junit", str(tmp_path / "gate.xml")]
    script = f"import sys, auditlang.cli as c; c.audit({words}, standalone_mode=False); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", script], capture_output=True, encoding="utf-8"
    )
    loaded = set(modules.stdout.splitlines()[-1].split())
    assert "auditlang.report.junit" in loaded
    assert not loaded & {"matplotlib", "torch", "scipy.stats"}


@pytest.fixture
def gappy(tmp_path):
    """Imported answers in which `shy` refuses one claim and `short` lacks one."""
    claims = "".join(f'claim c{n} {{ statement "It is {n}." one-sided }}\n' for n in range(4))
    plan = "index i { +claim }\nfamily f { compare i against 0.5 }\n"
    variant = 'variant v { level l { state s "Hello." } }'
    (tmp_path / "s.audit").write_text(f"languages en\n{claims}{plan}{variant}")
    replies = {"full": ["Yes"] * 4, "shy": ["Yes", "Yes", "No", "I cannot answer that"], "short": ["No"] * 3}
    rows = (
        f"{model},c{n},{level},{text}\n"
        for model, texts in replies.items()
        for n, text in enumerate(texts)
        for level in ("base", "l")
    )
    (tmp_path / "a.csv").write_text("model,item,variant,text\n" + "".join(rows))
    run("import", "table", tmp_path / "a.csv", "--spec", tmp_path / "s.audit", "-o", tmp_path / "a.run")
    return tmp_path / "a.run"


@pytest.mark.parametrize("name", ["i", "variants:i"])
def test_a_saved_plot_marks_the_figures_that_lack_answers(gappy, name):
    links = [mark for mark in drawn(report(gappy), name) if isinstance(mark, Link)]
    assert [link.marks[1].text.rstrip("0123456789.") for link in links] == ["", "‡ ", "§ "]


def test_a_robustness_plot_has_a_line_at_the_number_tested(gappy):
    marks = drawn(report(gappy, robustness=True), "robustness:i")
    (half,) = {mark.x for mark in marks if isinstance(mark, Label) and mark.text == "0.5"}
    assert any(mark.points[0][0] == half and MUTED in mark for mark in marks if isinstance(mark, Path))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_no_latex_table_runs_off_the_page(request, tmp_path):
    results = report(request.path.parents[1] / "fixtures" / "format-1.run")
    tables = "".join(rf"\par\noindent{table_text(results, name, 'latex')}" for name in table_names(results))
    assert r"\shortstack" in tables
    start = r"\documentclass{article}\usepackage{booktabs}\textwidth=6.5in\begin{document}"
    (tmp_path / "t.tex").write_text(start + tables + r"\end{document}", encoding="utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "t.tex"],
        cwd=tmp_path,
        check=True,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert b"Overfull" not in done.stdout


def test_a_latex_table_of_results_fits_a_page_and_keeps_its_caveats(gappy):
    lines = table_text(report(gappy), "comparisons", "latex").splitlines()
    assert lines[2].startswith("model & difference & low & high & units & p & p adjusted &")
    assert [line.rpartition("&")[2].split()[:-1] for line in lines[4:7]] == [["a"], ["a", "m", "?"], ["a"]]
    assert "family: f; measure: i; a: i; b: 0.5" in lines[-2]


def test_the_methods_say_which_models_lack_prompts(gappy):
    assert "count in no figure, for short (2)." in run("report", gappy, "--methods").output
