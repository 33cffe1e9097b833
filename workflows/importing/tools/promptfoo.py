"""What `promptfoo eval --output` writes, as .json (version 3 of its results) or as .jsonl."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from ....base.digests import digest
from ..rows import read_records
from ..values import key
from .graded import Graded, Log, chosen_metric, read_json, share, time_of

# Its `failureReason` for a call that gave no output to grade.
_ERROR = 2


def read_log(path: Path, metric: str | None) -> Log:
    if path.suffix.lower() == ".json":
        summary = read_json(path)["results"]
        records = [(-at, row) for at, row in enumerate(summary["results"], 1)]
    else:
        summary, records = {}, list(read_records(path, None))
    rows = [row for _, row in records]
    named = (name for row in rows for name in row.get("namedScores") or ())
    metric = chosen_metric(path, metric, ["success", "score", *named])
    models, ids = _models(rows), _ids(rows)
    answers = [
        _graded(row, number, model, name, None if _failed(row) else share(score, path, metric))
        for (number, row), model, name in zip(records, models, ids, strict=True)
        # A test without the assertion has no such score.
        for score in [row[metric] if metric in ("success", "score") else row["namedScores"].get(metric)]
        if score is not None
    ]
    passes: dict[str, list[bool]] = defaultdict(list)
    if metric == "success":
        for row, model in zip(rows, models, strict=True):
            passes[model].append(row["success"])
    figures = {model: sum(own) / len(own) for model, own in passes.items()}
    time = time_of(summary.get("timestamp"))
    return Log(path=path, task="promptfoo", metric=metric, answers=answers, time=time, figures=figures)


def _failed(row: Any) -> bool:
    return row.get("failureReason") == _ERROR or bool((row.get("response") or {}).get("error"))


def _models(rows: list[Any]) -> list[str]:
    """Name each row's model. Each provider under each prompt is one, as it is one column in promptfoo."""
    columns = [(row["provider"].get("label") or row["provider"]["id"], row["promptIdx"]) for row in rows]
    places: dict[str, list[int]] = defaultdict(list)
    for provider, column in sorted(set(columns)):
        places[provider].append(column)
    return [
        f"{provider} (prompt {places[provider].index(column) + 1})" if len(places[provider]) > 1 else provider
        for provider, column in columns
    ]


def _ids(rows: list[Any]) -> list[str]:
    """Name each test by its own name or by its content, since its position changes as tests are added."""
    cases = [row.get("testCase") or {} for row in rows]
    variables = [case.get("vars") or row.get("vars") or {} for case, row in zip(cases, rows, strict=True)]
    contents = [digest([own, case.get("assert")]) for own, case in zip(variables, cases, strict=True)]
    for names in (
        [(case.get("metadata") or {}).get("id") for case in cases],
        [own.get("id") for own in variables],
        [case.get("description") for case in cases],
    ):
        texts = [" ".join(str(name).split()) if isinstance(name, str | int) else "" for name in names]
        if all(texts) and len(set(map(key, texts))) == len(set(zip(texts, contents, strict=True))):
            return texts
    return [f"test-{content[:10]}" for content in contents]


def _graded(row: Any, number: int, model: str, name: str, score: float | None) -> Graded:
    response, case = row.get("response") or {}, row.get("testCase") or {}
    output, variables = response.get("output", ""), case.get("vars") or row.get("vars") or {}
    # The time of a reply from its cache says nothing of the model.
    took = None if response.get("cached") else row.get("latencyMs")
    return Graded(
        number=number,
        model=model,
        id=name,
        question="\n".join(f"{name}: {_text(value)}" for name, value in variables.items())
        or row["prompt"]["raw"],
        score=score,
        fields={
            "text": _text(output),
            "reason": (row.get("error") or response.get("error")) if score is None else None,
            "seconds": None if took is None else took / 1000,
            "cost": row.get("cost") or response.get("cost"),
        },
        metadata=case.get("metadata") or {},
    )


def _text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
