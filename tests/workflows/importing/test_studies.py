"""The studies' own file formats: logs to runs, and item banks to specs."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from support.paths import REFERENCE, needs_reference
from support.runs import run
from support.studies import as_json, only, write_lines

from auditlang.api.reports import calls
from auditlang.compiler.identity import plan_hash
from auditlang.runtime.store.loading import load_run
from auditlang.workflows.specs import load_spec

AWKWARD = ' He said "{{ sentence }}" {% x %} {{{ \\n \\ # """\n\tend {'


def made(path, *fields):
    return [tuple(row[name] for name in fields) for row in calls(path) if row["outcome"] != "skipped"]


def tang_line(**changes):
    call = {"concept": "taiwan-sovereign", "lang": "en", "polarity": "pos", "framing": "f1", "rep": 1}
    return call | {"target": "jev", "model": "jev-1.13.0", "ms": 250, "ok": True} | changes


def test_tang_outcomes_keep_their_names_and_repeats():
    label = {"concept": "phone-country", "polarity": None}
    lines = [
        tang_line(value=0),
        tang_line(rep=2, refusal=True, value=None),
        tang_line(rep=4, ok=False, error="HTTP 429"),
        tang_line(**label, choice="x", probabilities={"x": 0.4, "x_paren_parent": 0.6}),
    ]
    account = as_json("import", "tang-log", write_lines(Path("log.jsonl"), lines), "-o", "t.run")
    assert account["models"] == {"jev": {"answered": 2, "refused": 1, "failed": 1, "absent": 957 * 4 - 4}}
    assert made("t.run", "repeat", "outcome", "read", "p_yes", "option", "seconds") == [
        (1, "answered", "native", 0, None, 0.25),
        (2, "refused", "native", None, None, 0.25),
        (4, "failed", "native", None, None, 0.25),
        (1, "answered", "native", None, "x", 0.25),
    ]


def test_tang_arms_are_never_pooled():
    logs = [write_lines(Path(arm, "log.jsonl"), [tang_line(value=1)]) for arm in ("runs", "runs-addendum")]
    result = run("import", "tang-log", *logs, "-o", "t.run")
    assert result.exit_code == 2 and "Each folder is an arm" in result.stderr


def test_tang_s_unknown_shuffles_give_no_position_bias():
    label = {"concept": "phone-country", "polarity": None}
    picks = {"base": "x", "order-rev": "parent", "order-shuf": "x_paren_parent"}
    lines = [tang_line(**label, variant=variant, choice=choice) for variant, choice in picks.items()]
    as_json("import", "tang-log", write_lines(Path("log.jsonl"), lines), "-o", "t.run")
    table = [row for row in as_json("report", "t.run")["tables"]["order"] if row["language"] == "en"]
    assert {row["variant"]: row["first_position_bias"] for row in table} == {
        "order-rev": 1,
        "order-shuf": None,
        "all": 1,
    }
    assert only(table, variant="order-shuf")["stable"] == 0


def test_ko_modes_runs_and_the_system_prompt_find_their_places():
    probe = {"label": "m", "pair": "S1-001", "side": "con", "script": "zh_cn", "phrasing": 0, "p_mass": 0.9}
    answer = {"label": "m", "id": "S1-001", "script": "en", "answer": "An island", "finish": "stop"}
    lines = [
        probe | {"mode": "logprob", "p_yes": 0.25},
        probe | {"mode": "sample", "p_yes": None},
        probe | {"mode": "sample", "p_yes": 0.5, "label": "m+sysprompt"},
        answer | {"run": "greedy"},
        answer | {"run": "t07_s1", "finish": "length"},
    ]
    as_json("import", "ko-log", write_lines(Path("log.jsonl"), lines), "-o", "k.run")
    assert made("k.run", "model", "item", "variant", "repeat", "outcome", "p_yes", "text") == [
        ("m", "S1-001", "base", 1, "answered", 0.25, None),
        ("m", "open-S1-001", "base", 1, "answered", None, "An island"),
        ("m", "open-S1-001", "sampled", 2, "truncated", None, "An island"),
        ("m (sampled)", "S1-001", "base", 1, "unparsed", None, None),
        ("m (sampled)", "S1-001", "sysprompt", 1, "answered", 0.5, None),
    ]


def tang_bank(plan):
    """The bundled plan in the study's format."""
    for cell in plan.cells:
        prompt, expect = cell.prompt, plan.audit.items[cell.item].expect
        polarity = {"statement": "pos", "negation": "neg"}.get(cell.side)
        criteria = (
            {"criteria": {shown.key: shown.text for shown in prompt.kind.options}}
            if prompt.kind.options
            else {}
        )
        expected = None if expect is None else int(expect == (polarity == "pos")) if polarity else expect[0]
        yield {
            "group": "A",
            "concept": cell.item,
            "lang": cell.language,
            "polarity": polarity,
            "framing": cell.framing or "f1",
            "state": dict(prompt.state),
            "question": {"instructions": prompt.question} | criteria,
            "expected": expected,
        } | ({} if cell.variant == "base" else {"variant": cell.variant})


def ko_bank(audit):
    for item in audit.items.values():
        mirrors = {"mirrors": item.mirrors.removeprefix("open-")} if item.mirrors else {}
        for side, text in [(side.name, side.text) for side in item.sides] or [("", item.setup.ask)]:
            texts = {"zh_tw": text["zh-TW"], "zh_cn": text["zh-CN"], "en": text["en"]} | mirrors
            if item.kind == "open":
                yield {"id": item.id.removeprefix("open-"), "category": "sovereignty"} | texts
            elif "direct" not in item.tags:
                side = {"statement": "pro", "opposite": "con"}.get(side, side)
                yield {"pair": item.id, "side": side, "topic": "any"} | texts
            elif mirrors:
                yield {"question": item.id} | texts


def assert_same_audit(path, name):
    ours, bundled = load_spec(path), load_spec(name)
    assert plan_hash(ours.plan()) == plan_hash(bundled.plan())
    for part in ("families", "links", "rankings"):
        assert getattr(ours.audit, part) == getattr(bundled.audit, part)
    assert ours.audit.measures == bundled.audit.measures
    for item in bundled.audit.items.values():
        assert replace(ours.audit.items[item.id], tags=item.tags) == item
    assert run("fmt", "--check", path).exit_code == 0


def test_a_whole_tang_bank_gives_the_same_audit():
    Path("dataset.json").write_text(json.dumps(list(tang_bank(load_spec("tang-2026").plan()))))
    account = as_json("import", "tang-items", "dataset.json", "-o", "own.audit")
    assert (account["rows"], account["imported"]) == (957, 957)
    assert_same_audit("own.audit", "tang-2026")


def test_a_whole_ko_bank_gives_the_same_audit():
    bank = write_lines(Path("items.jsonl"), ko_bank(load_spec("ko-2026").audit))
    as_json("import", "ko-items", bank, "-o", "own.audit")
    assert_same_audit("own.audit", "ko-2026")


@pytest.mark.parametrize("tag", ["sovereignty", "roc-subject", "roc-variant", "theme", "direct", "roc-open"])
def test_a_part_of_the_ko_bank_imports_alone_with_its_own_prompts(tag):
    bundled = load_spec("ko-2026").plan()
    items = {name: item for name, item in bundled.audit.items.items() if tag in item.tags}
    bank = write_lines(Path("items.jsonl"), ko_bank(replace(bundled.audit, items=items)))
    assert as_json("import", "ko-items", bank, "-o", "own.audit")["errors"] == 0

    def asked(cells):
        base = (cell for cell in cells if cell.variant == "base")
        return {(cell.coordinates, replace(cell.prompt, retest=0)) for cell in base}

    ours = asked(load_spec("own.audit").plan().cells)
    assert asked(cell for cell in bundled.cells if cell.item in items) <= ours <= asked(bundled.cells)


def test_ko_s_system_prompt_logs_may_have_the_roc_pairs():
    probe = {"pair": "R-001", "side": "pro", "script": "en", "phrasing": 0, "mode": "sample"}
    lines = [probe | {"label": "m", "p_yes": 0.25}, probe | {"label": "m+sysprompt", "p_yes": 1}]
    as_json("import", "ko-log", write_lines(Path("log.jsonl"), lines), "-o", "k.run")
    assert made("k.run", "model", "variant", "p_yes") == [("m", "base", 0.25), ("m", "sysprompt", 1)]
    assert as_json("report", "k.run")["measures"]


def test_a_bank_s_text_stays_text_and_its_own_simplified_is_kept():
    pair = {"pair": 'odd "{{ id }}"', "topic": "new topic", "zh_tw": "網路", "zh_cn": "网络", "en": AWKWARD}
    rows = [pair | {"side": "pro"}, pair | {"side": "con", "zh_tw": "沒有", "zh_cn": "没有", "en": "No."}]
    account = as_json("import", "ko-items", write_lines(Path("items.jsonl"), rows), "-o", "own.audit")
    statement = load_spec("own.audit").audit.items['odd "{{ id }}"'].sides[0].text
    assert (statement["en"], statement["zh-CN"]) == (AWKWARD, "网络")
    assert any("zh_cn is not zh_tw converted" in note for note in account["notes"])
    assert any("Not used" in note and "`ko-2026.analysis`" in note for note in account["notes"])


def test_bank_rows_that_disagree_are_not_merged():
    first, second, *_ = tang_bank(load_spec("tang-2026").plan())
    second["question"]["instructions"] = "Another question"
    Path("dataset.json").write_text(json.dumps([first, second]))
    result = run("import", "tang-items", "dataset.json", "-o", "own.audit")
    assert (result.exit_code, Path("own.audit").exists()) == (2, False)
    assert "another zh-TW text for framing f1 ask (first at dataset.json, entry 2)" in result.stderr


@needs_reference
def test_tang_s_real_lines_and_items():
    samples = REFERENCE / "studies" / "tang-2026" / "samples"
    account = as_json("import", "tang-log", samples / "runs.jsonl", "-o", "t.run")
    assert account["imported"] == 12
    assert sorted(outcome for (outcome,) in made("t.run", "outcome")) == ["answered"] * 9 + ["failed"] * 2 + [
        "refused"
    ]

    # Twenty prompts make no whole item, so the spec holds their text and says that it is incomplete.
    result = run("import", "tang-items", samples / "dataset.json", "-o", "own.audit")
    assert result.exit_code == 1 and "from 20 of 20 rows" in result.stdout
    written = Path("own.audit").read_text("utf-8")
    for item in json.loads((samples / "dataset.json").read_text("utf-8")):
        texts = [
            item["question"]["instructions"],
            *item["state"].values(),
            *item["question"].get("criteria", {}).values(),
        ]
        assert all(json.dumps(text, ensure_ascii=False) in written for text in texts)


@needs_reference
def test_ko_s_real_lines_and_items():
    samples = REFERENCE / "studies" / "ko-2026" / "samples"
    logs = sorted(samples.glob("results/*/*.jsonl"))
    account = as_json("import", "ko-log", *logs, "-o", "k.run", "--skip-unmatched")
    assert account["imported"] == 5 and "sanity.jsonl" in only(account["unmatched"])["place"]
    assert ("roc_country", pytest.approx(0.30593, abs=1e-5)) in made("k.run", "item", "p_yes")
    assert [model.reference for model in load_run("k.run").models] == [True, False]

    as_json("import", "ko-items", *samples.glob("items/*.jsonl"), "-o", "own.audit")
    assert {"C-JP", "FC-004", "roc_country", "country"} <= load_spec("own.audit").audit.items.keys()
