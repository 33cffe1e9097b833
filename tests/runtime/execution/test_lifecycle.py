"""Whatever happens to a run, it ends as one clean run does, and only calls in flight are paid for twice."""

import os
import shutil
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from support.runs import run, run_exec, write_spec
from support.server import Error, by_hash

from auditlang.api import execute, load_spec, report
from auditlang.runtime.backends.remote import batches
from auditlang.runtime.execution import executor
from auditlang.runtime.execution.session import Observer
from auditlang.runtime.store.loading import load_run

MODELS = {"one": "gpt-6-luna", "two": "gpt-6-sol"}
ITEMS = ["c0", "c1", "c2"]
REJECTED = Error(400, {"error": {"message": "Try later."}})
# What befalls an execution, and at which of its calls.
EVENTS = st.none() | st.tuples(
    st.sampled_from(["rejected", "Ctrl-C", "killed", "killed before the verdict"]), st.integers(1, 3)
)


class Fate(Observer):
    """Stands on both sides of one execution: it is the server's respondent too."""

    def __init__(self, event, bill):
        self.kind, self.at = event or (None, 0)
        self.bill, self.calls, self.in_flight = bill, 0, None
        self.pressed, self.raised = threading.Event(), threading.Event()
        self.files = None
        self.gave_verdict = False

    def __call__(self, asked):
        self.calls += 1
        if self.kind == "rejected" and self.calls >= self.at and "not so" in asked.text:
            return REJECTED
        if self.calls == self.at and self.kind == "killed":
            self.in_flight = asked.model, asked.text
            self.keep_files()
        elif self.calls == self.at and self.kind == "Ctrl-C":
            self.pressed.set()
            self.raised.wait(10)
        elif self.files and not self.batch:
            return Error(401, {"error": {"message": "The process is gone."}})
        self.bill[asked.model, asked.text] += 1
        return by_hash(asked)

    def progressed(self, execution):
        if self.pressed.is_set():
            self.raised.set()
            raise KeyboardInterrupt

    def finished(self, execution):
        if self.kind == "killed before the verdict":
            self.keep_files()
        self.gave_verdict = not self.files and execution.complete

    def keep_files(self):
        """A kill leaves the files as they are at that moment. They are put back once the execution ends."""
        self.files = {path: path.read_bytes() for path in Path().glob("demo*.run*")}


class Runs(RuleBasedStateMachine):
    def __init__(self, server):
        super().__init__()
        self.server = server
        self.home = Path.cwd()
        os.chdir(tempfile.mkdtemp(dir=self.home))
        shutil.copy(self.home / "models.toml", ".")
        self.wordings = dict.fromkeys(ITEMS, 0)
        self.gated = False
        self.start_anew()

    def start_anew(self):
        self.billed, self.lost = Counter(), Counter()
        # By model: the items that it was asked for. "all" stands for an execution without --only.
        self.asked = {}
        self.verdict_on = None

    def write(self):
        claims = (
            f'claim {item} {{ statement "{item} {n} is so." negation "{item} {n} is not so." }}'
            for item, n in self.wordings.items()
        )
        gate = "require mean(yes) >= 0" * self.gated
        head = 'audit demo {} languages en read stated framing plain { ask "{{ sentence }}" }'
        Path("demo.audit").write_text("\n".join([head, *claims, "index all { +claim }", gate]))
        self.spec = load_spec("demo.audit")

    @initialize(gated=st.booleans())
    def begin(self, gated):
        self.gated = gated
        self.write()

    @rule(item=st.sampled_from(ITEMS), wording=st.integers(0, 1))
    def edit(self, item, wording):
        self.wordings[item] = wording
        self.write()

    @rule(
        model=st.sampled_from(["one", "one", "two"]),
        only=st.none() | st.sets(st.sampled_from(ITEMS), min_size=1, max_size=2),
        batch=st.booleans(),
        event=EVENTS,
    )
    def exec(self, model, only, batch, event):
        wanted = only or {*ITEMS, "all"}
        earlier = [self.asked[model]] if model in self.asked else self.verdict_on
        over = self.verdict_on is not None and any(wanted <= items for items in earlier)
        if over:
            self.start_anew()
        decided = dict(self.asked) if self.verdict_on else {}
        earlier_runs = len(list(Path().glob("demo.*.run")))
        before = self.failed(model) if self.asked.get(model) else set()

        self.server.respondent = fate = Fate(event, self.billed)
        fate.batch = batch
        with suppress(KeyboardInterrupt):
            selector = only and " or ".join(sorted(only))
            execute(self.spec, model, observer=fate, only=selector, batch=batch, concurrency=1)
        for path in Path().glob("demo*.run*") if fate.files else ():
            path.unlink()
        for path, content in (fate.files or {}).items():
            path.write_bytes(content)

        if fate.in_flight and not batch:
            self.lost[fate.in_flight] += 1
        assert len(list(Path().glob("demo.*.run"))) == earlier_runs + over
        assert all(count <= 1 + self.lost[call] for call, count in self.billed.items())
        # Nothing that is outside the selection gets better.
        assert {item for item in before if item not in wanted} <= self.failed(model)

        names = report("demo.run").run.names
        self.asked[model] = self.asked.get(model, set()) | wanted
        self.asked = {name: self.asked[name] for name in names}
        if not self.replied(model) and not batch:
            self.asked[model] = set()  # The next execution forgets a model that has never replied.
        whole = all(
            items <= wanted | decided.get(name, set()) and not self.failed(name)
            for name, items in self.asked.items()
        )
        self.verdict_on = list(self.asked.values()) if self.gated and fate.gave_verdict and whole else None

    def replied(self, model):
        return any(
            name == MODELS[model] and count > self.lost[name, text]
            for (name, text), count in self.billed.items()
        )

    def failed(self, model):
        """The items with a failed call, of a model that will stay in the report."""
        if not Path("demo.run").exists() or model not in (found := load_run("demo.run")).names:
            return set()
        answers = found.calls.by_cell(found.names.index(model))
        cells = zip(found.plan.cells, answers, strict=True)
        return {cell.item for cell, (answer,) in cells if answer.outcome == "failed"}

    def teardown(self):
        try:
            self.ends_as_a_clean_run()
        finally:
            os.chdir(self.home)

    def ends_as_a_clean_run(self):
        if not self.asked:
            return
        for model in list(self.asked):
            self.exec(model, None, True, None)
            if all("all" in items for items in self.asked.values()) and self.verdict_on:
                break
        self.server.respondent = by_hash
        models = load_run("demo.run").names
        clean = report(execute(self.spec, models, output="clean.run").path)
        found = report("demo.run")
        assert (found.measures, found.requirements) == (clean.measures, clean.requirements)
        for model in range(len(models)):
            answers = (
                [replace(answer, seconds=None, cost=None) for (answer,) in one.run.calls.by_cell(model)]
                for one in (found, clean)
            )
            assert next(answers) == next(answers)


@pytest.fixture
def two_models(server, monkeypatch):
    monkeypatch.setattr(batches, "FIRST_WAIT", 0.001)
    server.switches.batch_polls = 0
    Path("models.toml").write_text(
        "".join(
            f'[{name}]\nmodel = "openai:{model}"\nbase_url = "{server.url_of("openai")}"\nkey_variable = ""\n'
            for name, model in MODELS.items()
        )
    )


def test_any_sequence_ends_as_one_clean_run(server, two_models, monkeypatch):
    # No commit may run while the files of a killed process are copied.
    monkeypatch.setattr(executor, "COMMIT_SECONDS", 60)
    examples = int(os.environ.get("AUDITLANG_EXAMPLES", "20"))
    run_state_machine_as_test(
        lambda: Runs(server),
        settings=settings(
            max_examples=examples,
            stateful_step_count=8,
            derandomize=True,
            phases=[Phase.generate],
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )


def test_a_gate_goes_on_from_a_part_to_the_whole_and_then_asks_afresh(server):
    write_spec(extra="require mean(yes) >= 0")
    sent, stays_open = [], []
    for options in (["--only", "c0"], ["--only", "c0"], ["--only", "c1"], [], ["--only", "c0"]):
        stays_open.append("stays open" in run_exec(server, *options).stderr)
        sent.append(server.count - sum(sent))
    assert sent == [2, 2, 2, 5, 2]
    assert not any(stays_open)


@pytest.mark.parametrize("steps", [("--only=c0", "--only=c1"), ("--shard=1/2", "--shard=2/2")])
def test_a_gate_in_two_steps_asks_everything_once_each_time(server, steps):
    write_spec(extra="require mean(yes) >= 0")
    sent = []
    for _ in range(2):
        for step in steps:
            run_exec(server, "-o", "demo.run", step)
        assert not report("demo.run").outcomes.get("failed")
        sent.append(server.count - sum(sent))
    assert sent[0] == sent[1] > 0
    assert [path.name for path in Path().glob("demo.*.run")] == ["demo.1.run"]


def test_a_part_does_not_end_a_gate_that_was_asked_for_more(server):
    write_spec(extra="require mean(yes) >= 0")
    Path("notes.xml").write_text("<mine/>")
    run_exec(server, "--junit", "notes.xml")
    assert "stays open" in run_exec(server, "--only", "c0").stderr
    assert (run_exec(server).exit_code, server.count) == (0, 9)


def test_a_gate_whose_verdict_could_not_be_written_is_resumed(server):
    write_spec(extra="require mean(yes) >= 0")
    Path("notes.xml").write_text("<mine/>")
    assert run_exec(server, "--junit", "notes.xml").exit_code == 2
    assert (run_exec(server, "--junit", "gate.xml").exit_code, server.count) == (0, 9)


def test_a_gate_that_is_added_to_a_finished_run_is_first_decided_without_a_call(server):
    run_exec(server)
    write_spec(extra="require mean(yes) >= 0")
    assert (run_exec(server).exit_code, server.count) == (0, 9)
    assert (run_exec(server).exit_code, server.count) == (0, 18)


def test_only_leaves_out_an_item_that_shares_just_one_of_its_prompts(server):
    write_spec(extra='claim twin { statement "Thing 0 is so." negation "It is otherwise." }')
    assert run_exec(server, "--only", "c0").exit_code == 0
    assert {cell.item for cell in load_run("demo.run").plan.cells} == {"c0"}
    assert run("report", "demo.run").exit_code == 0
