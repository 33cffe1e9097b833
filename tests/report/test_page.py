"""The page, opened from disk in a real browser. Every test also fails on a console error or a request."""

import json
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from support.browser import BROWSER, chromium
from support.reports import HOSTILE_ITEM, HOSTILE_MODEL, HOSTILE_REPLY, SCRIPT
from support.runs import run
from support.scripted import audited

from auditlang.api.publishing import write_html

pytestmark = pytest.mark.skipif(BROWSER is None, reason="there is no chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def file(sample_run):
    path = sample_run.with_suffix(".html")
    run("report", sample_run, "--html", path)
    return path


@pytest.fixture
def visit(browser, file):
    context, faults = browser.new_context(), []

    def visit(width=1280, path=file, **view):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith(path.as_uri()) or faults.append(sent.url))
        page.goto(f"{path.as_uri()}#{urlencode(view)}")
        page.wait_for_selector("body.ready")
        return page

    visit.faults = faults
    yield visit
    context.close()
    assert faults == []


def test_the_first_screen_says_what_was_found_and_whether_to_trust_it(visit):
    page = visit()
    for words in ("The gate fails", "runs from 0.20 (elm, en) to 0.90 (ash, en)", "elm fails its controls"):
        expect(page.locator("#summary").get_by_text(words).first).to_be_in_viewport()
    signs = page.locator(".signs tbody tr")
    expect(signs.nth(0).locator("td")).to_have_text(["100%", "0%", "0%", "100%", "–", "0%"])
    expect(signs.nth(1).locator(".bad")).to_have_text(["! 0%", "! 4%"])
    expect(signs.nth(2).locator("td").nth(1)).to_have_text("! 100%")


def test_a_figure_leads_to_its_units_and_on_to_the_prompt_and_replies(visit, sample):
    page = visit()
    page.locator('[data-figure="stance"] a').nth(4).click()
    expect(page.locator("#detail thead th")).to_have_text(["elmzh-TWbase"])
    expect(page.locator("#detail .total td").first).to_have_text("0.20")
    page.locator("#detail tr", has_text="c3").get_by_text("0.20").click()

    expect(page.locator("#detail h4")).to_have_text(["第3項是對的。", "第3項不是對的。"])
    expect(page.locator("#detail h3")).to_be_in_viewport()
    said = [json.loads(text)["probability_yes"] for text in page.locator(".said").all_text_contents()]
    assert said == [0.2, 0.2, 0.8, 0.8]
    page.get_by_text("The exact prompt", exact=True).first.click()
    at = [cell.coordinates[:3] for cell in sample.run.plan.cells].index(("c3", "statement", "zh-TW"))
    sent = sample.run.models[1].bindings[at].query.messages[-1].content
    assert page.locator(".sent pre").first.text_content() == sent

    page.go_back()
    expect(page.locator("#detail h3")).to_have_text("stance")


def test_links_of_every_kind_lead_to_something(visit):
    page = visit()
    dead = page.evaluate(
        """async () => {
          const sample = "a:not(svg a, #detail a, #items a), svg a:first-of-type, svg a:nth-of-type(4)";
          const links = new Set([...document.querySelectorAll(sample)].map((a) => a.getAttribute("href")));
          const detail = document.getElementById("detail"), dead = [];
          for (const link of links) {
            if (!link.includes("=")) { if (!document.querySelector(link)) dead.push(link); continue; }
            if (link.startsWith("#table=")) continue;
            const drawn = new Promise((go) => new MutationObserver(go).observe(detail, { childList: true }));
            location.hash = link;
            await drawn;
            const empty = link.includes("show=unanswered&model=") && !link.includes("elm");
            if (!detail.querySelector(".reply, tbody a") && !empty) dead.push(link);
          }
          return links.size > 50 ? dead : ["too few links"];
        }"""
    )
    assert dead == []


def test_search_covers_ids_prompts_and_replies_and_can_be_shared(visit):
    page = visit()
    for words, found in (
        ("PICK1", ["pick1"]),
        ("第5項", ["c5"]),
        ("link(a1", ["describe"]),
        ("quiet isl", ["describe"]),
    ):
        page.fill("#search", words)
        page.wait_for_url(f"**#{urlencode({'q': words})}")
        expect(page.locator("#items b")).to_have_text(found)
    expect(page.locator("mark.sought").first).to_have_text("quiet isl")
    page.select_option("#model", "compat:elm")
    expect(page.locator("#found")).to_have_text("0 of 13 items")
    page.reload()
    expect(page.locator("#search")).to_have_value("quiet isl")
    expect(page.locator("#detail")).to_have_text("Nothing matches.")


def test_signals_are_marked_in_either_script_after_wide_characters(visit):
    page = visit(show="signal:statehood", language="en")
    expect(page.locator("#items b")).to_have_text(["describe"])
    expect(page.locator("mark.signal")).to_have_text(["国家", "国家"])


def test_unanswered_calls_can_be_found(visit):
    page = visit(show="unanswered")
    expect(page.locator("#items b")).to_have_text(["describe"])
    expect(page.locator(".reply summary .bad")).to_have_text(["2 refused"] * 3)


def test_hostile_text_stays_text(visit):
    page = visit(item="describe", model=HOSTILE_MODEL, language="en")
    assert page.locator(".said").first.text_content() == HOSTILE_REPLY
    assert page.title() == f"A sample {SCRIPT}"
    page.locator("#items a", has_text=HOSTILE_ITEM).click()
    expect(page.locator("#detail h3")).to_have_text(HOSTILE_ITEM)
    page.locator(".table").evaluate_all("all => all.forEach((table) => (table.open = true))")
    expect(page.locator(".table table")).to_have_count(page.locator(".table").count())
    page.goto(page.url.split("#")[0] + "#" + urlencode({"item": SCRIPT}))
    expect(page.locator("#detail")).to_have_text(f"This report has no item “{SCRIPT}”.")
    assert page.evaluate("[window.hit ?? 0, document.images.length]") == [0, 0]


def test_the_policy_stops_a_script_that_was_slipped_in(visit, file, tmp_path):
    changed = tmp_path / "changed.html"
    changed.write_bytes(file.read_bytes().replace(b"<main>", b"<main><script>window.hit=1</script>"))
    assert visit(path=changed).evaluate("window.hit") is None
    assert "Content Security Policy" in visit.faults.pop()


def test_each_language_has_its_own_glyphs_and_direction(visit):
    page = visit(item="c1")
    shown = page.locator("#detail h4").evaluate_all(
        "all => all.map(h => [h.lang, getComputedStyle(h).direction])"
    )
    assert shown[::2] == [["en", "ltr"], ["zh-TW", "ltr"], ["ar", "rtl"]]
    expect(page.locator("svg text", has_text="台灣").first).to_have_attribute("lang", "zh-TW")


def test_it_works_by_keyboard(visit):
    page = visit()
    assert page.locator('[data-figure="heatmap"] a[tabindex="0"]').count() == 3
    page.locator('[data-figure="stance"] a').first.focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#detail thead th")).to_have_text(["asharbase"])
    expect(page.locator("#detail")).to_be_focused()
    expect(page.locator("#found")).to_have_text("13 items")
    for key in ("Shift+Tab", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#detail h3")).to_have_text("c1")


@pytest.mark.parametrize("view", [{"item": "describe"}, {"measure": "stance"}, {"table": "measures"}])
def test_nothing_overflows_a_phone(visit, view):
    page = visit(width=360, **view)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator(".table table" if "table" in view else "#detail h3")).to_be_in_viewport()


def test_a_table_filters_and_leads_to_items(visit):
    page = visit(table="modal", filter="elm pick2 zh-tw reversed")
    expect(page.locator(".table tbody tr")).to_have_count(1)
    page.locator(".table tbody a").click()
    expect(page.locator("#detail .options li")).to_have_text(["2Right right", "1Left left"])
    expect(page.locator(".reply .bar")).to_have_text("2")


def test_guessing_names_the_true_author(visit):
    page = visit()
    page.click("#deal")
    answer = page.locator("#riddle .said").text_content()
    page.locator("#riddle button").first.click()
    expect(page.locator("#tally")).to_have_text(f"{int(answer == 'A quiet island.')} of 1 right")


def test_a_replay_runs_to_its_end(visit):
    page = visit()
    expect(page.locator(".lane").first).to_contain_text("0 of 30")
    page.select_option("#speed", "100")
    page.click("#play")
    expect(page.locator(".lane")).to_contain_text(["30 of 30"] * 3)
    expect(page.locator("#play")).to_have_text("Play")


def test_the_page_names_no_file_or_server(file, sample_run):
    text = file.read_text(encoding="utf-8")
    assert "127.0.0.1" not in text
    assert str(sample_run.parent) not in text


def test_a_bare_spec_and_an_unknown_table_need_no_special_case(visit, tmp_path):
    results = audited('audit bare {}\nlanguages en\nopen only { ask "Well?" }', one=lambda *_: "Fine.")
    results.tables["later"] = [{"item": "only", "hits": 3}, {"extra": {"a": 0.5}}]
    write_html(results, tmp_path / "bare.html")
    page = visit(path=tmp_path / "bare.html", table="later")
    expect(page.locator(".table td")).to_have_text(["only", "3", "", "", "", "a: 0.500"])
    expect(page.locator("#extras")).to_be_hidden()
    page.locator(".table td a").click()
    expect(page.locator(".said")).to_have_text("Fine.")
