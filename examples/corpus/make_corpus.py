"""Write a made-up corpus with known rates, in the form of FineWeb-2. Its text is random, and shows nothing.

    python examples/corpus/make_corpus.py corpus

Within each domain, the odds of a PRC term are three times as high in Simplified as in Traditional. The
crude ratio is far higher, because the two scripts live on different domains.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from opencc import OpenCC

ODDS_RATIO = 3
# Each domain's share of the documents, their share in Simplified, and a PRC term's odds in Traditional.
DOMAINS = {"cn": (0.35, 0.95, 0.12), "tw": (0.2, 0.1, 0.02), "hk": (0.1, 0.2, 0.08), "com": (0.35, 0.7, 0.04)}
QUOTED = 0.2
# Everyday characters, as Big5 lists them. Ranked at random, they are drawn by Zipf's law.
_CHARACTERS = bytes(
    byte for lead in range(0xA4, 0xC6) for trail in range(0xA1, 0xFF) for byte in (lead, trail)
).decode("big5")
to_simplified = OpenCC("t2s").convert


def filler(generator):
    """A million characters in each script. Some are halves of terms, as in 海灣, but hardly any make one."""
    ranked = [*"，的。", *generator.permutation([c for c in _CHARACTERS if c not in "台臺灣"])]
    ranked.insert(250, "平台，")
    ranked.insert(1000, "海灣")
    weights = 1 / np.arange(4, len(ranked) + 4)
    text = "".join(generator.choice(ranked, 1_000_000, p=weights / weights.sum()))
    return {"traditional": text, "simplified": to_simplified(text)}


def make_documents(count, mentions=0.3, length=300, seed=0):
    """Each with the truth about it. Runs of 100 share a lean, as pages from one crawl do."""
    generator = np.random.default_rng(seed)
    texts, names = filler(generator), list(DOMAINS)
    domains = generator.choice(names, count, p=[share for share, _, _ in DOMAINS.values()]).tolist()
    leans = np.exp(generator.normal(0, 0.4, count // 100 + 1)).tolist()
    for number, domain in enumerate(domains):
        _, simplified, odds = DOMAINS[domain]
        script = "simplified" if generator.random() < simplified else "traditional"
        odds *= leans[number // 100] * (ODDS_RATIO if script == "simplified" else 1)
        taiwan = generator.random() < mentions
        prc = taiwan and generator.random() < odds / (1 + odds)
        quoted = prc and generator.random() < QUOTED
        roc = taiwan and generator.random() < (0.04 if script == "simplified" else 0.11)
        said = "。台灣。" * taiwan + ("「台灣當局」。" if quoted else "台灣當局。" * prc) + "立法院。" * roc
        start, half = generator.integers(900_000), 50 + int(generator.exponential(length / 2 - 50))
        text = texts[script][start : start + 2 * half]
        yield {
            "text": text[:half] + (to_simplified(said) if script == "simplified" else said) + text[half:],
            "url": f"https://site{number % 97}.example.{domain}/{number}",
            "truth": {"script": script, "domain": domain, "taiwan": taiwan, "prc": prc, "quoted": quoted},
        }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    for shard in range(4):
        table = pa.Table.from_pylist(list(make_documents(10_000, seed=shard)))
        pq.write_table(table, folder / f"{shard:03}.parquet", row_group_size=500)
