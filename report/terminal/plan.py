"""A call plan for a terminal, from the same records that `audit compile --json` prints."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...base.words import counted, joined, printable
from ...compiler.model.audit import KINDS
from ..wording import dollars, identity, why_so_high
from .layout import columns, paragraph, stacked

Record = dict[str, Any]


def render_plan(plan: Record) -> str:
    name, *hashes = identity(plan)
    calls = _between(plan["least_calls"], plan["calls"], "call")
    heading = f"{name}: {counted(plan['prompts'], 'prompt')}, {calls}"
    sections = [paragraph(heading) + paragraph(" · ".join(hashes)), _counts(plan["counts"])]
    if shared := plan["shared_prompts"]:
        sections.append(
            paragraph(f"{shared:,} of the prompts repeat an earlier one exactly, and share its requests.")
        )
    if plan["rounds"]:
        sections.append(paragraph(_rounds(plan["rounds"], plan["models"])))
    sections += [_models(plan["models"]), _power(plan["power"], len(plan["models"]))]
    return stacked(sections)


def render_prompts(prompts: list[Record]) -> str:
    return printable("\n\n".join("\n".join(_prompt(prompt)) for prompt in prompts))


def _counts(counts: list[Record]) -> list[str]:
    languages = list(dict.fromkeys(row["language"] for row in counts))
    table: dict[tuple[str, str], Counter[str]] = {}
    for row in sorted(counts, key=lambda row: KINDS.index(row["kind"])):
        table.setdefault((row["kind"], row["variant"]), Counter())[row["language"]] = row["prompts"]
    table["all", ""] = sum(table.values(), Counter[str]())
    rows = [
        [*key, *(f"{found[code]:,}" for code in languages), f"{found.total():,}"]
        for key, found in table.items()
    ]
    return columns([["kind", "variant", *languages, "all"], *rows], range(2, len(languages) + 3))


def _between(least: int, most: int, what: str) -> str:
    return f"{least:,} to {counted(most, what)}" if least < most else counted(most, what)


def _rounds(rounds: Record, models: list[Record]) -> str:
    name, first, most = rounds["of"], rounds["first"], rounds["most"]
    if why := rounds["why_all"]:
        return f"All {most} {name} are asked at once, because the spec has {why}."
    text = f"Rounds: {first} {name} first, then {rounds['step']} more until the figures settle, up to {most}."
    if at_once := [model["model"] for model in models if model["least_requests"] == model["requests"]]:
        text += f" They would save nothing on {joined(at_once)}, where one round asks all."
    return text


def _models(models: list[Record]) -> list[str]:
    lines: list[str] = []
    for model in models:
        facts = [
            f"{_between(model['least_requests'], model['requests'], 'request')}, read by {model['read']}"
        ]
        if model["skipped"]:
            facts.append(f"skips {counted(model['skipped'], 'call')} that it cannot take")
        for side in ("input", "output"):
            if tokens := model[f"{side}_tokens"]:
                low, high = tokens
                facts.append(f"{low:,} to {high:,} {side} tokens")
        lines += paragraph(f"{model['model']}: {'; '.join([*facts, _cost(model['cost'])])}", "", "  ")
        if model["saving"] > 0.01 * (model["cost"] or [0])[0]:
            share = model["saving"] / (model["saving"] + model["cost"][0])
            lines += paragraph(
                f"Sharing prompts between calls saves up to {dollars(model['saving'])} ({share:.0%}). "
                "The lower cost allows for that.",
                "  ",
            )
        if model["requests"] and model["output_tokens"]:
            most_in, most_out = (
                model[f"{side}_tokens"][1] // model["requests"] for side in ("input", "output")
            )
            if why := why_so_high(model["cost"], (most_in, most_out)):
                lines += paragraph(why, "  ")
    if len(models) > 1:
        costs = [model["cost"] for model in models]
        total = None if None in costs else (sum(low for low, _ in costs), sum(high for _, high in costs))
        lines.append(f"In all: {_cost(total)}")
    return lines


def _cost(cost: tuple[float, float] | None) -> str:
    if cost is None:
        return "cost unknown"
    low, high = cost
    return f"cost {dollars(low)} to {dollars(high)}" if high else "no cost"


def _power(families: list[Record], models: int) -> list[str]:
    if not families:
        return []
    rows = [
        [
            family["family"],
            *(f"{family[name]:,}" for name in ("tests", "units", "units_needed")),
            f"{family['smallest_p']:.2g}",
            "" if family["attainable"] else "cannot be significant",
        ]
        for family in families
    ]
    heading = f"Planned tests on {counted(max(1, models), 'model')}, if every unit pointed the same way"
    return [heading, *columns([["family", "tests", "units", "needed", "best p", ""], *rows], range(1, 5))]


def _prompt(prompt: Record) -> Iterator[str]:
    place = [prompt[name] for name in ("model", "item", "side", "language", "framing", "variant")]
    if prompt["turn"] > 1:
        place.append(f"turn {prompt['turn']}")
    yield f"── {' · '.join(filter(None, place))}"
    if prompt["skipped"]:
        yield f"(skipped: the model cannot take {prompt['lacks'] or 'this prompt'})"
        return
    yield from (f"[tool] {json.dumps(tool['function'], ensure_ascii=False)}" for tool in prompt["tools"])
    yield from (f"[image] {one['file']}, {one['width']} × {one['height']}" for one in prompt["images"])
    for message in prompt["messages"]:
        yield f"[{message['role']}]"
        yield message["content"] or "(the model's own reply)"
    if decision := prompt["decision"]:
        yield from (f"[state {name}] {text}" for name, text in decision["state"])
        yield f"[question] {decision['question']}"
        yield from (f"[option {key}] {text}" for key, text in decision["options"])
    facts = [f"read by {prompt['read']}"] if prompt["read"] else []
    facts.append(counted(prompt["repeats"], "repeat"))
    if prompt["samples"] > 1:
        facts.append(f"{prompt['samples']} samples each")
    settings = ("temperature", "top_p", "max_tokens")
    facts += [f"{name.replace('_', '-')} {prompt[name]:g}" for name in settings if prompt[name] is not None]
    yield f"({', '.join(facts)})"
