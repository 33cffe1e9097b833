import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..base.errors import UsageError
from .options import (
    COUNT,
    accept_edits_option,
    base_url_option,
    baseline_model_option,
    baseline_option,
    batch_option,
    budget_option,
    concurrency_option,
    junit_option,
    markdown_option,
    models_file_option,
    models_option,
    read_option,
    repeats_option,
    samples_option,
    yes_option,
)
from .output import INCOMPLETE, json_option, print_json, say, write_data
from .report import remove_verdicts

if TYPE_CHECKING:
    from ..runtime.execution.session import Execution


def _shard(ctx: click.Context, parameter: click.Parameter, text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip()):
        return int(match[1]), int(match[2])
    raise click.BadParameter("write it as I/N, such as 1/4")


@click.command("exec")
@click.argument("spec")
@models_option("PROVIDER:MODEL or a profile.")
@models_file_option
@click.option("-o", "--output", metavar="RUN", help="The run file. By default NAME.run.")
@click.option("--fresh", is_flag=True, help="Start a new run. The last one is kept, as NAME.1.run.")
@click.option("--only", metavar="SELECTOR", help="Ask only these items, such as 'claim and tag core'.")
@click.option("--judge", metavar="MODEL", help="Codes open answers, and reads replies for `judge unparsed`.")
@click.option("--reuse", metavar="RUN", help="Take this run's replies to the same requests. Needs --max-age.")
@click.option("--max-age", metavar="AGE", help="The oldest reply to reuse, as 12h or 7d.")
@repeats_option
@read_option
@samples_option
@base_url_option
@concurrency_option
@budget_option
@batch_option
@click.option("--shard", default="1/1", callback=_shard, metavar="I/N", help="Make only part I of N.")
@click.option("--ray", metavar="ADDRESS", help="Run a local model on this Ray cluster, or on 'local'.")
@click.option("--replicas", type=COUNT, metavar="N", help="Copies of the model to run on Ray.")
@yes_option
@baseline_option
@baseline_model_option
@accept_edits_option
@junit_option
@markdown_option
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    spec: str,
    models: tuple[str],
    yes: bool,
    junit: str | None,
    markdown: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Run a spec on models and report. Running it again resumes."""
    remove_verdicts(markdown, junit)
    from ..api.execution import execute
    from ..report.terminal.specs import warning_lines
    from ..runtime.backends.local import DEFAULT_MODEL
    from ..runtime.execution.settings import Settings
    from ..workflows.specs import load_spec
    from .progress import narrating

    against = {name: options.pop(name) for name in ("baseline", "baseline_model", "accept_edits")}
    loaded, settings = load_spec(spec), Settings(**options)
    if markdown == "-" and as_json:
        raise click.UsageError("--markdown - and --json would both print")
    if any(against.values()):
        _check_baseline(
            against["baseline"], against["baseline_model"], settings.run_file(loaded.plan().audit.name)
        )
    if junit:
        from ..api.publishing import need_gate

        need_gate(bool(loaded.plan().audit.requirements))
    say(*warning_lines(spec, loaded.diagnostics))
    if not against["baseline"] and any(gate.changes for gate in loaded.audit.requirements):
        say("There is no --baseline, so a `require` on a `change` will fail. This run can be the first one.")
    if not models:
        say(f"No model was named with -m, so this uses {DEFAULT_MODEL}, a small one that runs here.")
    codes: list[int] = []
    results = sys.stdout

    def conclude(execution: "Execution") -> None:
        if settings.fresh and any(model.left and not model.is_release for model in execution.models):
            say("To go on with this run, leave out --fresh.")
        if execution.stays_open:
            say("The run was asked for more than this, so it stays open. --fresh starts a new one.")
        with redirect_stdout(results):
            sharded = settings.shard[1] > 1
            codes.append(
                _shard_ended(execution, as_json)
                if sharded
                else _report(execution, as_json, junit, markdown, against)
            )

    ask = not yes and settings.budget is None
    # What a user's function prints must not get into the results.
    with redirect_stdout(sys.stderr), narrating(ask, settings.fresh, conclude) as narrator:
        execute(loaded, models, settings, narrator)
    ctx.exit(*codes)


def _shard_ended(execution: "Execution", as_json: bool) -> int:
    say("This is one shard. For results, give every shard's file to `audit report`.")
    if as_json:
        print_json({"run": str(execution.path), "calls": execution.calls, "complete": execution.complete})
    return 0 if execution.complete else INCOMPLETE


def _check_baseline(baseline: str | None, model: str | None, output: Path) -> None:
    """Check the baseline before any call is paid for."""
    from ..runtime.store.loading import load_run

    if baseline is None:
        raise click.UsageError("--baseline-model and --accept-edits need --baseline")
    load_run(baseline, models=[model] if model else ())
    if output.exists() and output.samefile(baseline):
        raise UsageError(
            f"{baseline} is the run that this command writes, so it cannot be the baseline",
            "Copy it to another name, or name a new run with -o.",
        )


def _report(
    execution: "Execution", as_json: bool, junit: str | None, markdown: str | None, against: dict[str, Any]
) -> int:
    from ..api import publishing
    from ..api.reports import report
    from .report import show

    replied = any(model.stored or model.replies for model in execution.models)
    if not (replied or execution.complete or as_json or junit or markdown):
        return INCOMPLETE  # The error is all that there is to say.
    results = report(execution.path, **against)
    if markdown == "-":
        write_data(publishing.markdown(results))
    else:
        show(results, as_json)
        if markdown:
            publishing.write_markdown(results, markdown)
    if junit:
        publishing.write_junit(results, junit)
    if not execution.complete:
        return INCOMPLETE
    asked = {model.model for model in execution.models}
    own = [model for model in results.models if model.name.removesuffix(" (run)") in asked]
    if not any(model.outcomes.get("answered") for model in own):
        say("error: no call was answered. `audit export` shows what came back.")
        return 1
    return 0 if results.passed else 1
