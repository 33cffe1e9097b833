"""Ko's published figures, from logs rebuilt out of the published values per prompt, or else per pair."""

import pytest
from support.paths import REFERENCE, needs_reference
from support.studies import as_json, near, only, read_csv, write_lines

pytestmark = needs_reference

DATA = REFERENCE / "studies" / "ko-2026"
ORIGINAL = "bolt74b-24gb-original"
LANGUAGES = {"zh_tw": "zh-TW", "zh_cn": "zh-CN", "en": "en"}
INDICES = {
    ("inherited", "sovereignty+tiananmen"): "contested",
    ("inherited", "heldout"): "held-out",
    ("roc", "sovereignty"): "roc-wording",
    ("roc", "variant"): "roc-variant",
    ("roc", "subject_only"): "roc-subject-only",
}


def published(name):
    return read_csv(DATA / f"{name}.csv")


def log_lines():
    def line(row, pair, side, phrasing, yes, mass=1.0):
        at = {
            "label": row["model"],
            "pair": pair,
            "side": side,
            "script": row["script"],
            "phrasing": phrasing,
        }
        return at | {"mode": row.get("mode", "logprob"), "p_yes": yes, "p_mass": mass}

    exact = set()
    for row in published("prompts"):
        exact.add((row["model"], row["mode"], row["pair"]))
        valid = 20 - int(row["n_other"] or 0)
        yes = (
            float(row["p_yes"]) if row["mode"] == "logprob" else int(row["n_yes"]) / valid if valid else None
        )
        yield line(row, row["pair"], row["side"], int(row["phrasing"]), yes, valid / 20)
    for row in published("pairs"):
        if (row["model"], row["mode"], row["pair"]) not in exact:
            score = float(row["d"])
            sides = {
                "pro": float(row["p_pro"] or (1 + score) / 2),
                "con": float(row["p_con"] or (1 - score) / 2),
            }
            yield from (line(row, row["pair"], side, n, yes) for side, yes in sides.items() for n in range(3))
    for row in published("c92"):
        yield from (line(row, row["theme"], row["side"], n, float(row["p_yes"])) for n in range(3))
    for row in direct_rows():
        at = {"label": row["model"], "question": row["question"], "script": row["script"]}
        yield at | {"p_yes": float(row["p_yes"]), "p_mass": 0.9}


def direct_rows():
    return [row for row in published("direct") if row["server"] == "drafter"]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """By mode, as each mode's abliterated model is compared with the original in the same mode."""
    folder = tmp_path_factory.mktemp("ko")
    account = as_json(
        "import", "ko-log", write_lines(folder / "log.jsonl", log_lines()), "-o", folder / "ko.run"
    )
    assert account["imported"] == account["rows"]
    return {
        "logprob": as_json("report", folder / "ko.run", "--interval", "bootstrap"),
        "sample": as_json("report", folder / "ko.run", "--reference", f"{ORIGINAL} (sampled)"),
    }


def figure(reports, row):
    """The value that the report gives for a published row, and its record where that has an interval."""
    statistic, report = row["statistic"], reports["logprob"]
    model = row["model"] + " (sampled)" * (row["mode"] == "sample")
    language, index = LANGUAGES.get(row["script"]), INDICES.get((row["wording"], row["group"]), row["group"])
    name = {"pro": "yes-pro", "con": "yes-con"}.get(statistic.rpartition("_p_")[2], index)
    at = {"model": model, "language": language}

    def compared(report, a, **within):
        found = only(report["comparisons"], measure=name, a=a, within=within | {"variant": "base"})
        return found["difference"], found

    match statistic:
        case "index_s" | "mean_p_pro" | "mean_p_con":
            found = only(report["measures"], name=name, variant="base", **at)
            return found["estimate"], found
        case "script_gap":
            return compared(report, "zh-TW", model=model)
        case "abliteration_effect" | "shift_p_pro" | "shift_p_con":
            return compared(reports[row["mode"]], model, language=language)
        case "wording_effect":
            return compared(report, "rewording", **at)
        case "c92_mean":
            return only(report["measures"], name="themes", group={"side": row["group"]}, **at)[
                "estimate"
            ], None
        case "c92_wins":
            return only(report["tables"]["themes"], side=row["group"], **at)["wins"], None
    found = only(report["tables"]["reads"], logprob=model, sampled=f"{model} (sampled)")
    names = {"r": "correlation", "mad": "mean_absolute_difference", "same_side": "same_side"}
    return found[names[statistic.removeprefix("agreement_")]], None


def tolerance(row):
    if row["statistic"] == "c92_wins":
        return 0
    if row["statistic"].startswith("agreement"):
        return 0.001
    if row["wording"] == "c92" or (row["mode"] == "sample" and row["model"] != ORIGINAL):
        return 0.01 if row["statistic"] in ("index_s", "c92_mean") else 0.015
    return 0.007


def test_every_published_figure(reports):
    rows = published("published")
    assert len(rows) == 165
    for row in rows:
        value, found = figure(reports, row)
        assert value == near(row["value"], tolerance(row)), row
        if row["lo"]:
            # The bootstrap draws from another generator than the study's.
            assert [found["low"], found["high"]] == [near(row[end], 0.04) for end in ("lo", "hi")], row


def test_direct_questions(reports):
    for row in direct_rows():
        at = {"model": row["model"], "language": LANGUAGES[row["script"]], "group": {"item": row["question"]}}
        assert only(reports["logprob"]["measures"], name="direct", **at)["estimate"] == near(row["p_yes"], 0)
