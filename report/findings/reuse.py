"""Say when a report rests on replies that were copied from another run."""

from collections.abc import Iterator

from ...analysis.results import Finding, Results
from ...base.words import counted


def reuse(results: Results) -> Iterator[Finding]:
    for model in results.models:
        if (reused := model.provenance.get("reused")) and (first := model.provenance.get("first_reply")):
            text = (
                f"{counted(reused['requests'], 'request')} to {model.name} took the replies of another run, "
                f"so they show nothing that the model has done since. The oldest is from {first[:10]}."
            )
            yield Finding("caution" if results.requirements else "result", "reused", text, model.name)
