"""Kinds of option that several commands take."""

from typing import Any

import click


def pairs_option(flag: str, name: str, metavar: str, help: str) -> Any:
    return click.option(flag, name, multiple=True, metavar=metavar, callback=_pairs, help=help)


def _pairs(ctx: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in given:
        name, _, value = (part.strip() for part in pair.partition("="))
        if not name or not value or name in pairs:
            raise click.BadParameter(f"write {option.metavar}, once for each name, not `{pair}`")
        pairs[name] = value
    return pairs
