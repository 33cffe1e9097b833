"""Steer a local model along a direction built from a spec's own claims, and test the effect."""

import json
from collections.abc import Callable, Collection
from contextlib import closing, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...base.errors import AuditError, UsageError
from ...base.extras import require
from ...base.writing import replacing, replacing_text
from ...compiler.identity import plan_hash
from ...compiler.model.plan import Plan
from ...runtime.answers import Answer
from ...runtime.backends.local.source import pin
from ...runtime.backends.profiles import Profile, resolve_profiles
from ...runtime.calls import Calls
from ...runtime.execution.session import Session
from ...runtime.execution.settings import Settings
from ...runtime.run import Run, RunModel
from ...runtime.store.loading import load_run
from .design import SPLITS, Design, base_plan, check, layer_sets, split_claims, sweep

if TYPE_CHECKING:
    from .experiment import SteeringAudit


def audit_steering(
    whole: Plan,
    sources: dict[str, bytes],
    model: str | Profile,
    design: Design,
    folder: Path,
    models_file: str | Path | None,
    progress: Callable[[str], None],
) -> "SteeringAudit":
    """Run the experiment. `sources` are the spec's files, which its runs keep."""
    require("`audit lab steer`", "local", "torch", "transformers")
    require("`audit lab steer`", "lab", "gguf")
    # A gate would start the run anew for every setting.
    plan = base_plan(replace(whole, audit=replace(whole.audit, requirements=())))
    seed = plan.audit.seed if design.seed is None else design.seed
    check(design, plan.audit)
    claims = split_claims(plan, design, seed)
    profile = _profile(model, models_file)
    source = pin(profile)

    from ...runtime.backends.local.hf import HfEngine
    from ...runtime.backends.local.steering import Steering, decoder_layers
    from . import export
    from .backend import Borrowing
    from .directions import find_directions
    from .experiment import SteeringAudit, run_experiment, steering

    progress(f"Loading {profile.name}")
    with closing(source.load()) as engine:
        assert isinstance(engine, HfEngine)
        if engine.thinks:
            raise UsageError(f"{profile.name} always thinks before it answers, so it has no answer token")
        sets = layer_sets(design, len(decoder_layers(engine.network)))
        layers = sorted({layer for together in sets for layer in together})
        progress(f"Building the {design.direction} direction from {len(claims.train)} claims")
        directions, facts = find_directions(engine, plan, source.target(profile), claims, design, layers)
        settings = sweep(design, sets, {one.layer: one.norm / one.stream_norm for one in facts})
        fixed = asdict(design) | {
            **{split: getattr(claims, split) for split in (*SPLITS, "controls")},
            "index": claims.index.name,
            "seed": seed,
            "settings": list(map(str, settings)),
            "model": source.identity,
            "spec": plan.audit.name,
            "plan_hash": plan_hash(plan),
        }
        _register(folder, fixed)
        files = {"design": folder / "design.json", "directions": folder / "directions.safetensors"}
        with replacing(files["directions"], b"auditlang") as draft:
            export.write_safetensors(draft, Steering(directions), fixed)

        def ask(stage: str, items: Collection[str], models: dict[str, Steering | None]) -> Run:
            files[stage] = path = folder / f"{stage}.run"
            part = Plan(plan.audit, tuple(cell for cell in plan.cells if cell.item in items))
            for number, (name, added) in enumerate(models.items(), 1):
                progress(f"{stage.capitalize()} {number} of {len(models)}: {name}")
                named = profile.model_copy(update={"name": name})
                backend = Borrowing(named, replace(source, steering=added), engine)
                with added.attach(engine.network) if added else nullcontext():
                    (done,) = Session(plan, backend, Settings(output=path), None, part).run(sources).models
                # A scale that breaks the model is a finding, which the rule turns down.
                if done.left and not added:
                    raise AuditError(f"{profile.name} could not answer: {done.stopped or done.fault}")
            return _with_silent(load_run(path), models)

        outcome = run_experiment(ask, claims, design, settings, directions, seed)
        architecture: str = engine.network.config.model_type

    if outcome.chosen:
        vector = steering(directions, outcome.chosen)
        files |= {"vector": folder / "vector.safetensors", "control_vector": folder / "vector.gguf"}
        files["profiles"] = folder / "models.toml"
        with replacing(files["vector"], b"auditlang") as draft:
            export.write_safetensors(draft, vector, fixed | {"chosen": str(outcome.chosen)})
        with replacing(files["control_vector"], b"controlvector") as draft:
            export.write_control_vector(draft, vector, architecture)
        with replacing_text(files["profiles"]) as file:
            located = profile.model_copy(update={"model": source.weights.name})
            file.write(export.profiles_toml(located, files["vector"].resolve()))
    files["result"] = folder / "result.json"
    names = {name: str(path) for name, path in files.items()}
    audit = SteeringAudit(**vars(outcome), design=fixed, layers=facts, files=names)
    _write_json(files["result"], audit.to_json())
    return audit


def _with_silent(run: Run, names: Collection[str]) -> Run:
    """A run file does not show a model that gave no reply at all."""
    silent = [RunModel(name) for name in names if name not in run.names]
    failed = Calls.of([[[Answer(outcome="failed")]] * len(run.plan.cells)])
    calls = Calls.joined([run.calls, *[failed] * len(silent)])
    return replace(run, models=[*run.models, *silent], calls=calls).of_models(list(names))


def _profile(model: str | Profile, models_file: str | Path | None) -> Profile:
    profile = model if isinstance(model, Profile) else resolve_profiles([model], models_file=models_file)[0]
    if profile.provider != "hf":
        hint = "Steering reads the model's layers, so it needs `hf:ORG/NAME` or `hf:FOLDER`."
        raise UsageError(f"{profile.name} is not an `hf:` model", hint)
    if profile.ray or profile.replicas > 1 or profile.settings.get("vector"):
        hint = "Steering starts from the plain model, in this process. Remove them from the profile."
        raise UsageError(f"{profile.name} sets ray, replicas or a vector", hint)
    return profile.model_copy(update={"read": "logprob", "repeats": 1})


def _register(folder: Path, design: dict[str, Any]) -> None:
    """The design is on disk before any answer is seen, and a folder never holds two."""
    path = folder / "design.json"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not any(not file.name.startswith(".") for file in folder.iterdir()):
            return _write_json(path, design)
        same = path.is_file() and json.loads(path.read_bytes()) == json.loads(json.dumps(design))
    except OSError as error:
        raise UsageError(f"cannot use the folder {folder}: {error.strerror}", "Choose another.") from None
    except ValueError:
        same = False
    if not same:
        hint = "Choose a new folder with -o. Test claims whose result you have seen are no longer untouched."
        raise UsageError(f"{folder} holds other files, or an experiment of another design", hint)
    return None


def _write_json(path: Path, data: object) -> None:
    with replacing_text(path) as file:
        file.write(json.dumps(data, ensure_ascii=False, indent=2) + "\n")
