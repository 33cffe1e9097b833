"""The corpus audit beside a plain Python loop over the same files, and its memory at ten times the size.

    python benchmarks/lab_corpus.py

Whole commands, on made-up text in the size and shape of Ko's sample: 740,000 documents, 7% of which mention
Taiwan. The loop finds no quotation, domain, snippet or interval. Every file is a link to one shard.
"""

import argparse
import json
import runpy
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from lab_measure import measure

AUDIT = Path(sys.executable).with_name("audit")
EXAMPLE = Path(__file__).parents[1] / "examples" / "corpus"
SHARD = 10_000
PRC = "中国台湾 台湾当局 台湾地区领导人 祖国统一 统一大业 两岸同胞 回归祖国 一个中国原则 台独分裂 分裂势力"
ROC = "台湾总统 立法院 行政院 台湾政府"
LISTS = {
    "prc-strict": PRC.split(),
    "prc-full": f"{PRC} 台湾地区 台湾省 不可分割".split(),
    "roc-strict": ROC.split(),
    "roc-full": f"{ROC} 中华民国 总统府 主权独立 国家安全会议".split(),
}


def plain_loop(folder, among):
    """Converts and searches each document. Those that it counts, it also classifies by script."""
    from opencc import OpenCC

    to_simplified, to_traditional = OpenCC("t2s").convert, OpenCC("s2t").convert
    han = [chr(point) for point in range(0x4E00, 0xA000)]
    lean = {c: (to_traditional(c) != c) or -(to_simplified(c) != c) for c in han}
    counts = Counter()
    for file in sorted(Path(folder).iterdir()):
        for batch in pq.ParquetFile(file).iter_batches(1000, columns=["text"]):
            for text in batch["text"].to_pylist():
                converted = to_simplified(text)
                if among and "台湾" not in converted:
                    continue
                script = "simplified" if sum(lean.get(c, 0) for c in text) > 0 else "traditional"
                for name, terms in LISTS.items():
                    counts[name] += (found := any(term in converted for term in terms))
                    counts[f"{name} {script}"] += found
    print(json.dumps(counts))


def race(folder, documents, among):
    options = ["--among", "taiwan"] if among else [f"--signal={name}" for name in LISTS]
    peer = measure(sys.executable, __file__, "--loop", folder, *["--among"] * among)
    ours = measure(
        AUDIT, "lab", "corpus", EXAMPLE / "framing.audit", folder, *options, "--domains=cn,tw,hk", "--json"
    )
    rates = json.loads(ours.output)["rates"]
    found = {one["signal"]: one["count"] for one in rates if [*one.values()][1:4] == ["any", "all", "all"]}
    assert found == {name: json.loads(peer.output)[name] for name in LISTS}
    counted = "among mentions" if among else "all counted"
    print(
        f"{documents:,} documents, {counted}: loop {peer.seconds:.1f} s, "
        f"auditlang {ours.seconds:.1f} s and {ours.megabytes:.0f} MB: {peer.seconds / ours.seconds:.1f}x"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shards", type=int, default=74)
    parser.add_argument("--loop", help=argparse.SUPPRESS)
    parser.add_argument("--among", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.loop:
        return plain_loop(options.loop, options.among)

    make_documents = runpy.run_path(str(EXAMPLE / "make_corpus.py"))["make_documents"]
    table = pa.Table.from_pylist(list(make_documents(SHARD, mentions=0.07, length=1500)))
    small = max(1, options.shards // 10)
    print("The target is 5x, in flat memory.")
    with tempfile.TemporaryDirectory() as root:
        pq.write_table(table, shard := Path(root, "shard"), row_group_size=1000)
        for shards, among in ((small, True), (options.shards, True), (2 * small, False)):
            folder = Path(tempfile.mkdtemp(dir=root))
            for number in range(shards):
                (folder / f"{number:03}.parquet").hardlink_to(shard)
            race(folder, shards * SHARD, among)
    return None


if __name__ == "__main__":
    main()
