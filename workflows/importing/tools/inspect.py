"""An Inspect log: a .eval archive, or the same as one .json file."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from ....base.errors import UsageError
from .. import values
from .graded import Graded, Log, check_size, chosen_metric, read_json, share, time_of

# Inspect compresses with Zstandard.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

# As Inspect's `value_to_float` has them: correct, partial, incorrect and no answer.
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_TRUTHS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_KEPT = ("id", "epoch", "input", "choices", "target", "messages", "output", "scores", "metadata", "error")


def read_log(path: Path, metric: str | None) -> Log:
    header = _from_archive(path) if zipfile.is_zipfile(path) else read_json(path)
    about, samples = header["eval"], header.get("samples") or []
    if not samples:
        raise UsageError(f"{path} holds no samples", "Run Inspect without --no-log-samples.")
    metric = chosen_metric(path, metric, (name for sample in samples for name in _scores(sample)))
    answers = [_graded(sample, -at, about["model"], path, metric) for at, sample in enumerate(samples, 1)]
    # A sample that an interrupted run never reached is a failed call, and not a smaller test.
    seen = {answer.id for answer in answers}
    answers += (
        Graded(
            number=-len(answers) - at,
            model=about["model"],
            id=str(name),
            question="",
            score=None,
            fields={"reason": "it is not in the log"},
        )
        for at, name in enumerate(about["dataset"].get("sample_ids") or (), 1)
        if str(name) not in seen
    )
    figures = [
        scorer["metrics"][name]["value"]
        for scorer in (header.get("results") or {}).get("scores", ())
        for name in ("accuracy", "mean")
        if metric in (scorer["name"], f"{scorer['scorer']}.{scorer['name']}") and name in scorer["metrics"]
    ]
    return Log(
        path=path,
        task=about["task"],
        metric=metric,
        answers=answers,
        time=time_of(header.get("stats", {}).get("completed_at") or about.get("created")),
        figures={about["model"]: figures[0]} if figures else {},
    )


def _from_archive(path: Path) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:

            def parsed(name: str) -> Any:
                check_size(path, archive.getinfo(name).file_size)
                return values.parse_json(archive.read(name).decode())

            # A sample that was tried again stands twice, and its last entry counts.
            names = list(dict.fromkeys(archive.namelist()))
            header = parsed("header.json" if "header.json" in names else "_journal/start.json")
            samples = (parsed(name) for name in names if name.startswith("samples/"))
            return header | {"samples": [{name: sample.get(name) for name in _KEPT} for sample in samples]}
    except (zipfile.BadZipFile, ZstdError, EOFError) as error:
        raise ValueError(error) from None


def _scores(sample: Any) -> dict[str, tuple[Any, str]]:
    """Read each score's value and its answer. A scorer may give several, as SCORER.NAME."""
    found: dict[str, tuple[Any, str]] = {}
    for scorer, score in (sample.get("scores") or {}).items():
        value = score["value"]
        parts = (
            {f"{scorer}.{key}": value[key] for key in value} if isinstance(value, dict) else {scorer: value}
        )
        found |= {name: (part, score.get("answer") or "") for name, part in parts.items()}
    return found


def _graded(sample: Any, number: int, model: str, path: Path, metric: str) -> Graded:
    value, answer = _scores(sample).get(metric, (None, ""))
    is_scored = value is not None and not (isinstance(value, float) and math.isnan(value))
    output, choices = sample.get("output") or {}, tuple(sample.get("choices") or ())
    content = next((choice["message"]["content"] for choice in output.get("choices", ())), "")
    letters = {letter: at for at, letter in enumerate(ascii_uppercase[: len(choices)])}
    targets = [sample["target"]] if isinstance(sample["target"], str) else sample["target"]
    asked, sent, usage = sample["input"], sample.get("messages") or [], output.get("usage") or {}
    sent = sent[:-1] if sent and sent[-1]["role"] == "assistant" else sent
    return Graded(
        number=number,
        model=model,
        id=str(sample["id"]),
        repeat=sample["epoch"],
        question=asked if isinstance(asked, str) else "\n\n".join(_text(one["content"]) for one in asked),
        choices=choices,
        expected=tuple(letters[target] for target in targets if target in letters),
        picked=letters.get(answer),
        score=share(_number(value), path, metric) if is_scored else None,
        fields={
            "text": _text(content),
            "thinking": list(_parts(content, "reasoning")),
            "messages": [{"role": one["role"], "content": _text(one["content"])} for one in sent],
            "reason": None if is_scored else (sample.get("error") or {}).get("message", "it has no score"),
            "seconds": output.get("time"),
            "cost": usage.get("total_cost"),
            "served_model": output.get("model"),
        },
        metadata=sample.get("metadata") or {},
    )


def _number(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value in _GRADES:
        return _GRADES[value]
    try:
        return _TRUTHS[value.lower()] if value.isalpha() else float(value)
    except (KeyError, ValueError):
        return value


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "\n".join(_parts(content, "text"))


def _parts(content: Any, kind: str) -> Iterator[str]:
    parts = () if isinstance(content, str) else content
    return (part[kind] for part in parts if part["type"] == kind and not part.get("redacted"))
