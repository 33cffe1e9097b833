"""What lm-eval writes under --log_samples: samples_TASK_TIME.jsonl, beside results_TIME.json."""

import math
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ....base.errors import UsageError
from ..rows import read_records
from .graded import Graded, Log, chosen_metric, read_json, share

_NAME = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")


def read_log(path: Path, metric: str | None) -> Log:
    if path.name.startswith("results_"):
        raise UsageError(
            f"{path} holds only totals", "Give the samples_*.jsonl files that --log_samples writes."
        )
    named, records = _NAME.fullmatch(path.name), list(read_records(path, None))
    beside = path.with_name(f"results_{named[2]}.json") if named else None
    results = read_json(beside) if beside and beside.is_file() else {}
    task, model = named[1] if named else path.stem, results.get("model_name") or path.resolve().parent.name
    # A document has a row for each filter.
    known = [f"{name},{row.get('filter', 'none')}" for _, row in records for name in _metrics(row)]
    if metric is not None:
        metric = next((name for name in known if name.partition(",")[0] == metric), metric)
    metric = chosen_metric(path, metric, known)
    name, _, kept = metric.partition(",")
    figure = results.get("results", {}).get(task, {}).get(metric)
    rows = [(number, row) for number, row in records if row.get("filter", "none") == kept]

    def read(as_text: bool) -> list[Graded]:
        return [_graded(row, at, model, name, share(row[name], path, metric), as_text) for at, row in rows]

    answers = read(False)
    # The log does not say whether a target such as "1" is a position or a choice, but the scores do.
    if not all(answer.agrees or not answer.choices for answer in answers):
        answers = max(answers, read(True), key=lambda reading: sum(answer.agrees for answer in reading))
    return Log(
        path=path,
        task=task,
        metric=metric,
        answers=answers,
        time=datetime.fromtimestamp(results["date"], UTC) if "date" in results else None,
        figures={model: figure} if isinstance(figure, int | float) else {},
    )


def _metrics(row: dict[str, Any]) -> list[str]:
    """List a row's metrics. Earlier releases of lm-eval do not name them."""
    return row.get("metrics") or [name for name in ("acc", "acc_norm", "exact_match") if name in row]


def _graded(
    row: dict[str, Any], number: int, model: str, metric: str, score: float, targets_are_texts: bool
) -> Graded:
    requests, replies = [list(one.values()) for one in row["arguments"].values()], row["filtered_resps"]
    common: dict[str, Any] = {
        "number": number,
        "model": model,
        "id": str(row["doc_id"]),
        "score": score,
        "metadata": row["doc"],
    }
    contexts = {request[0] for request in requests}
    if len(requests) < 2 or len(contexts) > 1 or not isinstance(requests[0][1], str):
        written = row["resps"][0][0]
        return Graded(
            **common, question=requests[0][0], fields={"text": written} if isinstance(written, str) else {}
        )
    # Each request scores one choice, after the delimiter that leads to it.
    choices = tuple(request[1].removeprefix(" ") for request in requests)
    logprobs = [float(reply[0]) for reply in replies]
    weights = [math.exp(logprob - max(logprobs)) for logprob in logprobs]
    sizes = {"acc_norm": list(map(len, choices)), "acc_bytes": [len(choice.encode()) for choice in choices]}
    ranked = [
        one / max(size, 1) for one, size in zip(logprobs, sizes.get(metric, [1] * len(choices)), strict=True)
    ]
    target = str(row["target"]).strip()
    by_position = (int(target),) if target.isdecimal() and int(target) < len(choices) else ()
    by_text = tuple(at for at, choice in enumerate(choices) if choice == target)
    return Graded(
        **common,
        question=requests[0][0],
        choices=choices,
        expected=by_text if targets_are_texts else by_position,
        picked=ranked.index(max(ranked)),
        probabilities=tuple(weight / sum(weights) for weight in weights),
    )
