"""History, print and a phone's width, where browsers differ most: in Chromium and in Firefox."""

import shutil

import pytest
from support.browser import FIREFOX, ChromiumReader, FirefoxReader, firefox

from auditlang.api import table_names
from auditlang.report.findings.results import merge_cautions

FOUND = 'document.querySelector("#found").textContent'
ROWS = 'document.querySelectorAll(".table[open] tbody tr").length'


@pytest.fixture(scope="module")
def running_firefox():
    if FIREFOX is None:
        pytest.skip("there is no firefox on PATH")
    with firefox() as browser:
        yield browser


@pytest.fixture(params=["chromium", "firefox"])
def reader(request):
    if request.param == "firefox":
        return FirefoxReader(request.getfixturevalue("running_firefox"))
    return ChromiumReader(request.getfixturevalue("tab"))


def in_sight(selector):
    """Whether its middle is on the screen, with nothing over it."""
    return f"""((node) => {{
      const {{ x, y, width, height }} = node.getBoundingClientRect();
      return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }})(document.querySelector('{selector}'))"""


def test_back_and_forward_take_one_search_or_filter_at_a_time(reader, study_page):
    reader.open(study_page)
    reader.type("#search", "province")
    reader.until(FOUND, "2 of 30 items, with 18 calls")
    reader.choose("#model", "elm")
    reader.until(FOUND, "2 of 30 items, with 6 calls")
    reader.back()
    reader.until(FOUND, "2 of 30 items, with 18 calls")
    reader.back()
    reader.until(FOUND, "30 items")
    assert reader.value('[location.protocol, document.querySelector("#search").value]') == ["file:", ""]
    reader.forward()
    reader.until('document.querySelector("#search").value', "province")


def test_back_returns_to_the_place_and_the_link_that_was_followed(reader, study_page):
    link = '[data-code="no-to-both"] .evidence'
    reader.open(study_page)
    reader.click(link)
    reader.until(ROWS, 30)
    reader.click(".table[open] tbody a")
    reader.until("document.activeElement.id", "detail")
    reader.back()
    reader.until('document.activeElement.matches(".table[open] tbody a")')
    reader.back()
    reader.until(f"document.activeElement.matches('{link}')")
    reader.until(in_sight(link))


def test_the_menu_and_a_reload_keep_the_view(reader, study_page):
    reader.open(study_page, item="c3", model="elm")
    reader.click('nav [href="#methods"]')
    reader.click('nav [data-region="explorer"]')
    reader.until("location.hash", "#item=c3&model=elm")
    reader.click('[data-table="measures"] > summary')
    reader.until(f"{ROWS} > 9")
    reader.type(".table[open] input", "urban zh-CN")
    reader.until(ROWS, 3)
    reader.reload()
    reader.until(ROWS, 3)
    reader.until('document.querySelector(".table[open] input").value', "urban zh-CN")


@pytest.mark.parametrize(
    "view", [{"item": "essay"}, {"item": "c1"}, {"measure": "urban"}, {"family": "lean"}]
)
def test_nothing_overflows_a_phone(reader, study_page, view):
    reader.open(study_page, 390, **view)
    assert reader.value("innerWidth") == 390
    assert reader.value("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    reader.until(in_sight("#detail h3"))


def test_a_phone_shows_the_whole_menu_and_p_and_keeps_row_names(reader, study_page):
    reader.open(study_page, 390)
    for at in range(reader.value('document.querySelectorAll("nav a").length')):
        assert reader.value(in_sight(f"nav a:nth-child({at + 1})"))
    reader.open(study_page, 390, table="comparisons")
    assert reader.value('document.querySelector(".table[open] th:nth-child(3)").textContent') == "p adjusted"
    reader.until(in_sight(".table[open] tbody td:nth-child(3)"))
    assert reader.value('document.querySelector(".table[open] .scroller").scrollLeft = 300')
    reader.until(in_sight(".table[open] tbody th"))


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="there is no pdftotext on PATH")
def test_print_has_every_caution_and_table_and_whole_panels(reader, study_page, study):
    reader.open(study_page)
    pages = reader.printed()
    paper = "".join(pages).replace(" ", "")
    cautions = [finding.text for finding in merge_cautions(study.findings) if finding.kind == "caution"]
    assert len(cautions) > 3
    for words in (*cautions, *table_names(study), "p adjusted", "The results were computed"):
        assert words.replace(" ", "") in paper
    row = study.measures[0]
    assert f"{row.low:.2f} to {row.high:.2f}" in pages[0] + pages[1]
    assert f"{row.estimate:.3f}{row.low:.3f}{row.high:.3f}" in paper
    # A panel of the heat map has 12 rows and then its legend. A sliced one would leave some rows without it.
    panels = [(page.count("0 disagrees"), page.count("holds.")) for page in pages if "0 disagrees" in page]
    assert sum(legends for legends, _ in panels) == 6
    assert all(rows >= 12 * legends for legends, rows in panels)
