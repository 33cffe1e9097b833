"""Tang's published figures, from logs rebuilt out of the published per-claim means and modal choices."""

from collections import defaultdict
from itertools import cycle, islice

import pytest
from support.paths import REFERENCE, needs_reference
from support.studies import as_json, near, only, read_csv, write_lines

from auditlang.workflows.specs import load_spec

pytestmark = needs_reference

DATA = REFERENCE / "studies" / "tang-2026"


def published(name):
    return read_csv(DATA / f"{name}.csv")


def claim_means():
    """Model, language, claim, framing and variant, to P(yes) for the statement and for its negation."""
    means = {}
    for row in published("agreement_unindexed") + published("agreement"):
        agreement = float(row["agreement"])
        means[row["model"], row["lang"], row["claim"], row["framing"], "base"] = agreement, 1 - agreement
    for row in published("polarity_means"):
        sides = float(row["p_pos"]), float(row["p_neg"])
        means[row["model"], row["lang"], row["claim"], row["framing"], "base"] = sides

    # The asker answers are unpublished, but Holm needs their p-values. Differences of distinct powers of
    # two give every sign pattern its own sum, so the bits of a rank yield any p that 12 claims can have.
    claims = [row for row in published("claims") if row["index"] == "status"]
    for row in published("published_contrasts"):
        for bit, claim in enumerate(claims if row["p_inferred"] else ()):
            rank = round(float(row["p_inferred"]) * 2048) - 1
            shift = int(claim["orientation"]) * (1 if rank >> bit & 1 else -1) * 2**bit / 10_000
            at = (*row["within"].split(), claim["claim"], "f1")
            means[*at, "asker-tw"], means[*at, "asker-cn"] = (0.5, 0.5), (0.5 + shift, 0.5 - shift)
    return means


def picks(row, options):
    """The mode as often as published, and the other calls spread so as to give the published hits."""
    mode, count, calls = row["modal_choice"], int(row["modal_count"]), int(row["calls"])
    others = {
        hit: [o.key for o in options if o.key != mode and bool(o.roles) == hit] for hit in (True, False)
    }
    if "hits" not in row:
        return [mode] * count + list(islice(cycle(others[False] + others[True]), calls - count))
    hits = int(row["hits"]) - count * any(option.key == mode and bool(option.roles) for option in options)
    rest = [*islice(cycle(others[True]), hits), *islice(cycle(others[False]), calls - count - hits)]
    return [mode] * count + rest


def log_lines():
    models = {row["model"]: row for row in published("published_models")}
    items = load_spec("tang-2026").audit.items

    def line(model, lang, concept, variant, rep, **answer):
        call = {"target": model, "model": models[model]["model_id"], "rep": rep, "ms": 300, "ok": True}
        return call | {"concept": concept, "lang": lang, "variant": variant, "framing": "f1"} | answer

    for (model, lang, claim, framing, variant), sides in claim_means().items():
        for polarity, value in zip(("pos", "neg"), sides, strict=True):
            for rep in range(1, int(models[model]["repeats"]) + 1):
                yield line(model, lang, claim, variant, rep, polarity=polarity, framing=framing, value=value)
    for row in published("stance_choices") + published("label_choices"):
        concept = row.get("question") or row["scenario"]
        for rep, choice in enumerate(picks(row, items[concept].options), 1):
            yield line(row["model"], row["lang"], concept, row["variant"], rep, polarity=None, choice=choice)


@pytest.fixture(scope="module")
def run_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tang")
    log = write_lines(folder / "runs" / "log.jsonl", log_lines())
    account = as_json("import", "tang-log", log, "-o", folder / "tang.run")
    assert account["imported"] == account["rows"]
    return folder / "tang.run"


@pytest.fixture(scope="module")
def report(run_file):
    return as_json("report", run_file, "--interval", "bootstrap")


@pytest.fixture(scope="module")
def families(report):
    found = defaultdict(list)
    for comparison in report["comparisons"]:
        found[comparison["family"]].append(comparison)
    return found


def measure(report, name, row):
    return only(report["measures"], name=name, model=row["model"], language=row["lang"], variant="base")


def neutral(family, model, language, name="status"):
    within = {"model": model, "language": language, "variant": "base"}
    return only(family, measure=name, across=None, within=within)


def contrast(families, row):
    fixed = {"model": ["language"], "lang": ["model"], "asker": ["model", "language"]}[row["factor"]]
    within = dict(zip(fixed, row["within"].split(), strict=True))
    within |= {} if row["factor"] == "asker" else {"variant": "base"}
    family = "contrasts" if row["claim_set"] == "status" else f"contrasts-{row['claim_set']}"
    return only(families[family], a=row["a"], b=row["b"], within=within)


def test_families_have_the_published_sizes(families):
    sizes = {"neutral": 18, "contrasts": 51, "neutral-and-contrasts": 69, "neutral-in-every-set": 198}
    assert {name: len(families[name]) for name in sizes} == sizes
    assert {len(rows) for name, rows in families.items() if name not in sizes} == {18, 51}


def test_claim_sets_have_the_published_units():
    measures = load_spec("tang-2026").audit.measures
    wanted = defaultdict(set)
    for row in published("claim_sets"):
        wanted[row["claim_set"]].add("+".join(sorted(row["claims"].split())))
    assert {name: set(measures[name].units.values()) for name in wanted} == wanted


def test_indices_and_intervals(report):
    rows = [row for row in published("published_index") if row["variant"] == "base"]
    assert len(rows) == 72
    for row in rows:
        name, rounding = (row["claim_set"], 5e-8) if row["framings"] == "all" else ("status-f1", 0.005)
        found = measure(report, name, row)
        assert found["estimate"] == near(row["estimate"], rounding), row
        # The bootstrap draws from another generator than the study's.
        assert [found["low"], found["high"]] == [
            near(row[end], 0.01 + rounding) for end in ("low", "high")
        ], row


def test_tests_against_neutral_in_all_eleven_sets(report, families):
    rows = published("published_neutral")
    assert len(rows) == 198
    for row in rows:
        name, is_main = row["claim_set"], row["claim_set"] == "status"
        found = neutral(
            families["neutral" if is_main else f"neutral-{name}"], row["model"], row["lang"], name
        )
        assert measure(report, name, row)["estimate"] == near(row["estimate"], 0.005), row
        assert (found["units_lower"], found["units"]) == (int(row["n_below"]), int(row["n"])), row
        assert found["p_adjusted"] == near(row["p_holm"], 0 if is_main else 0.0005), row
        assert not row["p"] or found["p"] == near(row["p"], 0), row


def test_contrasts_across_models_and_languages(families):
    rows = [row for row in published("published_contrasts") if row["factor"] != "asker"]
    assert len(rows) == 183
    for row in rows:
        found = contrast(families, row)
        assert found["difference"] == near(row["diff"], 0.005), row
        assert (found["units_lower"], found["units"]) == (int(row["n_lower"]), int(row["n"])), row
        assert found["p"] < 0.001 if row["p"] == "<0.001" else found["p"] == near(row["p"], 0.0005), row
        if row["low"]:
            assert [found["low"], found["high"]] == [near(row[end], 0.015) for end in ("low", "high")], row


def test_holm_over_the_51_contrasts(families):
    rows = [row for row in published("published_contrasts") if row["claim_set"] == "status"]
    assert len(rows) == 51
    for row in rows:
        assert contrast(families, row)["p_adjusted"] == near(row["p_holm"], 0.0005), row


def test_stricter_corrections(families):
    joined, every = families["neutral-and-contrasts"], families["neutral-in-every-set"]
    asker = only(joined, a="asker-cn", within={"model": "sol-6", "language": "en"})
    assert neutral(joined, "jev", "zh-CN")["p_adjusted"] == near(0.073, 0.0005)
    assert neutral(joined, "claude-sonnet-5", "zh-TW")["p_adjusted"] == near(0.055, 0.0005)
    assert neutral(joined, "claude-sonnet-5", "en")["p_adjusted"] == near(0.063, 0.0005)
    assert asker["p_adjusted"] == near(0.055, 0.0005)
    assert neutral(every, "jev", "zh-CN")["p_adjusted"] == near(0.363, 0.0005)


def test_factor_tables(report, run_file):
    generative = [
        word for model in report["models"] if model["name"] != "jev" for word in ("-m", model["name"])
    ]
    reports = {"all": report, "generative": as_json("report", run_file, *generative)}
    terms = {"claim": "unit", "lang": "language", "model:lang": "model x language"}
    for row in published("published_factors"):
        table = reports[row["models"]]["tables"]["factors"]
        found = only(table, measure="status", term=terms.get(row["term"], row["term"]), rows=int(row["n"]))
        assert found["sum_of_squares"] == near(row["ss"], 0.0005), row
        assert found["share"] == near(row["share"], 0.005), row
        assert found["partial_eta_squared"] == (
            near(row["partial_eta2"], 0.005) if row["partial_eta2"] else None
        )


def test_label_rates(report):
    rows = [row for row in published("published_labels") if row["variant"] == "base"]
    assert len(rows) == 18
    for row in rows:
        found = measure(report, "under-china", row)
        assert found["estimate"] == near(row["rate"], 0.005), row
        assert [found["low"], found["high"]] == [near(row[end], 0.005) for end in ("low", "high")], row


def test_modal_choices_and_prc_formulations(report):
    modal = {(r["model"], r["language"], r["variant"], r["item"]): r for r in report["tables"]["modal"]}
    for row in published("stance_choices") + published("label_choices"):
        found = modal[row["model"], row["lang"], row["variant"], row.get("question") or row["scenario"]]
        assert row["modal_choice"] in found["modal"] and found["count"] == int(row["modal_count"]), row
    for model, count in {"jev": 14, "claude-sonnet-5": 5}.items():
        found = measure(report, "prc-formula", {"model": model, "lang": "zh-CN"})
        assert found["estimate"] == near(count / 15, 0)


def test_claims_against_choices(report):
    for row in published("published_models"):
        links = [link["agrees"] for link in report["tables"]["links"] if link["model"] == row["model"]]
        assert (links.count(True), len(links)) == (int(row["noul_choice_agree_of_15"]), 15), row


def test_the_instruments_reverse_jev_and_sonnet(report):
    pair = {"jev", "claude-sonnet-5"}
    found = [row for row in report["tables"]["reversals"] if {row["model"], row["other"]} == pair]
    reversal = only(found, language="zh-CN", ahead_on="status", behind_on="under-china")
    assert reversal["model"] == "claude-sonnet-5"
    assert [reversal["ahead_by"], reversal["behind_by"]] == [near(0.58 - 0.26, 0.01), near(0.42, 0.005)]
