import csv
import gzip
import json
import math
import os
import runpy
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import t
from statsmodels.genmod.families import Poisson
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.contingency_tables import StratifiedTable, Table2x2
from statsmodels.stats.proportion import proportion_confint
from support.paths import ROOT
from support.runs import AUDIT, run

from auditlang.base.scripts import fold_character, with_other_forms
from auditlang.lab.corpus import files
from auditlang.lab.corpus.counting import domain_of
from auditlang.lab.corpus.prefilter import FOLDS_TO_HAN, may_hold, needs_of
from auditlang.runtime.text.signals import Passage, detector
from auditlang.workflows.specs import load_spec

SPEC = ROOT / "examples/corpus/framing.audit"
EXAMPLE = runpy.run_path(str(ROOT / "examples/corpus/make_corpus.py"))
STUDY = ("--among", "taiwan", "--domains", "cn,tw,hk", "--signal", "prc-strict")
GROUP = 200


@pytest.fixture(scope="module")
def documents():
    return list(EXAMPLE["make_documents"](12_000, mentions=0.7, length=150))


@pytest.fixture(scope="module")
def corpus(documents, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for name, rows in (("a", documents[:2000]), ("b", documents[2000:])):
        pq.write_table(pa.Table.from_pylist(rows), folder / f"{name}.parquet", row_group_size=GROUP)
    return folder


@pytest.fixture(scope="module")
def whole(corpus):
    return count(corpus, *STUDY)


def count(*words, spec=SPEC):
    result = run("lab", "corpus", spec, *words, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(*words):
    result = run("lab", "corpus", SPEC, *words)
    assert result.exit_code == 2, result.output
    return result.stderr


def one(rows, **wanted):
    (row,) = (row for row in rows if wanted.items() <= row.items())
    return row


def totals(found):
    return [(rate["script"], rate["domain"], rate["count"], rate["documents"]) for rate in found["rates"]]


@pytest.mark.parametrize("mentions", ["any", "unquoted"])
def test_figures_match_statsmodels_on_known_rates(documents, whole, mentions):
    truths = [
        row["truth"] | {"group": at // GROUP} for at, row in enumerate(documents) if row["truth"]["taiwan"]
    ]
    script, domain, group = (
        np.array([row[name] for row in truths]) for name in ("script", "domain", "group")
    )
    hit = np.array([row["prc"] and not (row["quoted"] and mentions == "unquoted") for row in truths], float)
    simplified, clusters = script == "simplified", {"cov_type": "cluster", "cov_kwds": {"groups": group}}
    assert (whole["documents"], whole["counted"], whole["parts"]) == (12_000, len(truths), 60)

    for name, keep in (("all", simplified), ("cn", simplified & (domain == "cn"))):
        rate = one(whole["rates"], mentions=mentions, script="simplified", domain=name)
        assert (rate["count"], rate["documents"]) == (hit[keep].sum(), keep.sum())
        assert rate["wilson"] == pytest.approx(proportion_confint(rate["count"], keep.sum(), method="wilson"))
        fit = OLS(hit[keep], np.ones(keep.sum())).fit("pinv", "cluster", {"groups": group[keep]}, use_t=True)
        assert [rate["low"], rate["high"]] == pytest.approx(fit.conf_int()[0], abs=0.002)
        assert rate["high"] - rate["low"] > rate["wilson"][1] - rate["wilson"][0]

    def table(keep):
        return [[(keep & side & (hit == has)).sum() for has in (1, 0)] for side in (simplified, ~simplified)]

    ratio = one(whole["ratios"], mentions=mentions, kind="rate ratio")
    assert ratio["estimate"] == pytest.approx(Table2x2(table(group >= 0)).riskratio)
    fit = GLM(hit, np.c_[np.ones(len(hit)), simplified], Poisson()).fit(**clusters, use_t=True)
    assert [ratio["low"], ratio["high"]] == pytest.approx(np.exp(fit.conf_int()[1]), rel=0.01)

    def pooled(keep):
        return StratifiedTable([table(keep & (domain == name)) for name in set(domain)]).logodds_pooled

    odds = one(whole["ratios"], mentions=mentions, kind="odds ratio")
    margin = t.ppf(0.975, 59) * math.sqrt(59 * np.var([pooled(group != out) for out in range(60)]))
    expected = np.exp(pooled(group >= 0) + np.array([0, -margin, margin]))
    assert [odds["estimate"], odds["low"], odds["high"]] == pytest.approx(expected)
    assert odds["low"] < EXAMPLE["ODDS_RATIO"] < odds["high"] < ratio["high"]


def test_the_bootstrap_is_close_to_the_jackknife(corpus, whole):
    for ours, usual in zip(
        count(corpus, *STUDY, "--interval", "bootstrap")["ratios"], whole["ratios"], strict=True
    ):
        assert ours["method"] == "bootstrap"
        assert [ours["low"], ours["high"]] == pytest.approx([usual["low"], usual["high"]], rel=0.06)


def test_every_format_gives_the_same_counts(documents, whole):
    lines = [json.dumps(row, ensure_ascii=at % 2 == 0) for at, row in enumerate(documents)]
    Path("windows.jsonl").write_text("\ufeff" + "\r\n".join(lines) + "\r\n\r\n", encoding="utf-8", newline="")
    Path("packed.json.gz").write_bytes(gzip.compress("\n".join(lines).encode(), 1))
    Path("plain.txt").write_text("\n".join(row["text"] for row in documents), encoding="utf-8")

    blocks = count("windows.jsonl", *STUDY)
    assert blocks["parts"] > 5 and totals(blocks) == totals(whole)
    assert totals(count("packed.json.gz", *STUDY)) == totals(whole)
    plain = count("plain.txt", "--among", "taiwan", "--signal", "prc-strict")
    assert totals(plain) == [row for row in totals(whole) if row[1] == "all"]
    assert count("plain.txt", "--whole-files")["documents"] == 1


def test_a_line_is_read_once_wherever_a_block_ends():
    block = files.BLOCK_BYTES
    Path("edges.txt").write_text(
        "".join("x" * (size - 1) + "\n" for size in (block, 2, block - 3, 3 * block, 5))
    )
    assert count("edges.txt")["documents"] == 5
    Path("returns.txt").write_bytes(b"a\rb\r\nc")
    assert count("returns.txt")["documents"] == 3


def test_a_sample_depends_on_the_seed_alone(corpus):
    first = count(corpus, *STUDY, "--sample", 10, "--workers", 1)
    assert (first["parts_read"], first["documents"]) == (10, 10 * GROUP)
    moved = count(shutil.copytree(corpus, "moved"), *STUDY, "--sample", 10, "--workers", 3)
    assert moved | {"files": []} == first | {"files": []}
    assert totals(count(corpus, *STUDY, "--sample", 10, "--seed", 1)) != totals(first)

    parts = files.find_parts(files.find_files([corpus]), False)
    drawn = [part.file.name for seed in range(200) for part in files.sample_parts(parts, 6, seed)]
    assert drawn.count("a.parquet") / len(drawn) == pytest.approx(1 / 6, abs=0.03)


def test_snippets_lead_back_to_their_documents(documents, corpus, whole):
    assert len(whole["snippets"]) == 4 * 5
    for snippet in whole["snippets"]:
        row = documents[
            2000 * (snippet["file"] == "b.parquet") + GROUP * snippet["part"] + snippet["position"]
        ]
        assert snippet["before"] + snippet["match"] + snippet["after"] in row["text"]
        assert (snippet["url"], snippet["quoted"]) == (row["url"], row["truth"]["quoted"])

    Path("few.txt").write_text("=1+1 臺灣\x1b[2J\n" + "台灣\n" * 40, encoding="utf-8")
    shown = run("lab", "corpus", SPEC, "few.txt", "--snippets", 50, "--snippets-to", "read.csv").stdout
    with Path("read.csv").open(encoding="utf-8-sig") as sheet:
        assert "'=1+1 " in [row["before"] for row in csv.DictReader(sheet)]
    assert "]*" in shown and "\x1b" not in shown


def test_small_cells_and_absent_signals_get_no_false_figure():
    rows = [{"text": "这里" if at % 2 else "這裡", "url": "a.tw" if at < 20 else None} for at in range(100)]
    pq.write_table(pa.Table.from_pylist([*rows, {"text": None}]), "small.parquet", row_group_size=10)
    found = count("small.parquet", "--signal", "taiwan", "--domains", "tw")
    assert found["empty"] == 1
    assert one(found["rates"], mentions="any", script="all", domain="tw")["rate"] is None
    assert one(found["rates"], mentions="any", script="all", domain="all")["high"] > 0
    assert [ratio["estimate"] for ratio in found["ratios"]] == [None] * 4


def test_a_domain_is_the_end_of_the_host():
    urls = [
        "https://A.GOV.CN.:8080/x.tw",
        "b.cn/go?to=//c.tw",
        "http://x.tw@d.cn",
        "http://etw/",
        "http://[",
        None,
    ]
    assert [domain_of(url, ["gov.cn", "cn", "tw"]) for url in urls] == ["gov.cn", "cn", "cn", *["other"] * 3]


def test_the_prefilter_never_rules_out_a_match():
    Path("gate.audit").write_text(
        'languages en\nsignal a = contains("台灣", "一a國") in first 9\n'
        'signal b = (contains("著") and not a) or a\nsignal c = not a\nsignal d = contains("台", "a")',
        encoding="utf-8",
    )
    signals = load_spec("gate.audit").audit.signals
    assert needs_of(signals["c"]) is needs_of(signals["d"]) is None
    needs = needs_of(signals["b"])
    assert not may_hold(needs, "平台 一a")

    @settings(derandomize=True, max_examples=400, database=None)
    @given(st.lists(st.sampled_from([*"台臺檯灣湾一⼀㊀aＡ國国著着*，", "臺**灣", "㊀Ａ国"])).map("".join))
    def check(text):
        assert may_hold(needs, text) or not detector(signals["b"])(Passage(text))

    check()
    outside = (chr(point) for point in range(0x40000) if not any(point in part for part in FOLDS_TO_HAN))
    assert not [c for c in outside if "\u4e00" <= fold_character.__wrapped__(c) <= "\u9fff"]
    inside = [chr(point) for part in FOLDS_TO_HAN for point in part]
    assert all(fold_character.__wrapped__(c) == c for c in set(inside) - set(with_other_forms(inside)))


def test_bad_input_is_named(corpus):
    Path("cut.parquet").write_bytes((corpus / "a.parquet").read_bytes()[:-100])
    Path("cut.jsonl").write_text('{"text": "a"}\n{"text": "b')
    Path("cut.jsonl.gz").write_bytes(gzip.compress(b'{"text": "a"}\n' * 999)[:-20])
    Path("other.jsonl").write_text('{"content": "a"}')
    Path("big5.txt").write_text("台灣", encoding="big5")
    Path("empty.txt").touch()
    for words, message in {
        ("cut.parquet",): "cannot read",
        ("cut.jsonl",): "the line at byte 14 is not a JSON object",
        ("cut.jsonl.gz",): "cannot read",
        ("other.jsonl",): "--text-field",
        ("other.jsonl", "--text-field", "content", "--domains", "tw"): "--url-field",
        ("big5.txt",): "is not UTF-8",
        ("empty.txt",): "no document",
        ("absent",): "cannot read absent",
        (".",): "several formats",
        (corpus, "--text-field", "truth"): "not text",
        (corpus, "--among", "taipei"): "no signal taipei",
        (corpus, "--domains", "cn tw"): "no ending of a host name",
    }.items():
        assert message in refusal(*words)


def test_ray_gives_the_same_result(corpus, whole):
    pytest.importorskip("ray")
    done = subprocess.run(
        [AUDIT, "lab", "corpus", SPEC, corpus, *STUDY, "--ray", "local", "--json"], stdout=-1
    )
    assert json.loads(done.stdout) == whole


def test_a_hub_data_set_is_pinned_and_read_in_ranges(documents, corpus, tmp_path):
    """The Hub's own client, against a stand-in for the three routes that it uses."""
    commit, served = "c" * 40, []
    stored = {f"train/{file.name}": file.read_bytes() for file in corpus.iterdir()}
    stored["train/c.jsonl"] = "\n".join(map(json.dumps, documents[:1200])).encode()
    sizes = {name: len(content) for name, content in stored.items()}

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            path, status = unquote(urlsplit(self.path).path), 200
            if path.startswith(f"/datasets/org/web/resolve/{commit}/train/"):
                first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
                status, body = 206, stored[f"train/{Path(path).name}"][first : last + 1]
                served.append(len(body) * path.endswith(".parquet"))
            elif path == f"/api/datasets/org/web/tree/{commit}/train":
                listing = [
                    {"type": "file", "path": name, "size": size, "oid": "0"} for name, size in sizes.items()
                ]
                body = json.dumps(listing).encode()
            else:
                status = 200 if path.startswith("/api/datasets/org/web") else 404
                body = json.dumps({"id": "org/web", "sha": commit}).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        env = {"PATH": os.environ["PATH"], "HF_HUB_DISABLE_TELEMETRY": "1", **hub}
        done, lines, missing = (
            subprocess.run(
                [AUDIT, "lab", "corpus", SPEC, *words.split(), *STUDY, "--json"],
                env=env,
                capture_output=True,
                text=True,
            )
            for words in (
                "hf:org/web/train/*.parquet --sample 2",
                "hf:org/web@v1/train/c.jsonl",
                "hf:org/typo",
            )
        )
        server.shutdown()
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["files"] == [f"hf://datasets/org/web@{commit}/{name}" for name in sorted(sizes)[:2]]
    assert found["documents"] == 2 * GROUP and sum(served) < sum(sizes.values()) / 4
    assert (json.loads(lines.stdout)["documents"], json.loads(lines.stdout)["parts"]) == (1200, 2)
    assert missing.returncode == 2 and "cannot read hf:org/typo" in missing.stderr
