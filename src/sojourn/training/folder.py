"""Starting a run folder, and rebuilding its problem from it."""

import re
import sys
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sojourn.agents.catalogue import as_agent
from sojourn.core.budget import UNLIMITED
from sojourn.core.criterion import Terms
from sojourn.core.errors import InputError
from sojourn.core.formats import RUN, read_versioned, versions, write_versioned
from sojourn.core.labels import label
from sojourn.core.reading import Reading
from sojourn.core.storage import (
    contents,
    filling,
    is_temporary,
    locked,
    make_folder,
    read_checkpoint,
    refuse_if_used,
    remove,
    sweep,
    write_checkpoint,
)
from sojourn.model.dynamics import Dynamics
from sojourn.model.grid import Grid
from sojourn.model.outline import feature_table
from sojourn.model.smdp import SMDP
from sojourn.model.stored import export_model, restore_model
from sojourn.problems.kinds import as_problem
from sojourn.problems.loading import as_subject, listed
from sojourn.problems.problem import Problem
from sojourn.training import board
from sojourn.training.plan import Plan
from sojourn.training.run import CHECKPOINT, INHERITED, METRICS, MODEL, POLICY, Manifest, Run
from sojourn.usercode.scripts import lasting_reference
from sojourn.usercode.sources import Digests, changed

IN_USE = "is being trained by another process"
_BEFORE_A_CHECKPOINT = RUN, MODEL, INHERITED, METRICS, board.FOLDER


def manifest_of(
    given: Any,
    problem: Problem,
    plan: Plan,
    seed: int,
    name: str | None,
    reading: Reading,
    sources: dict[str, Digests],
) -> Manifest:
    named = isinstance(given, str | PathLike)
    grid, budget = problem.grid, plan.budget
    settings = plan.agent.settings()
    return Manifest(
        problem=name or (str(given) if named else problem.kind),
        reference=lasting_reference(given) if named else None,
        map=list(grid.lines) if grid else None,
        goal=problem.goal,
        terminal=list(map(label, problem.terminal_states)),
        criterion=problem.criterion,
        episodic=problem.episodic,
        objective=problem.objective,
        agent=plan.agent.label,
        settings=settings,
        seed=seed,
        steps=None if budget.steps == UNLIMITED else budget.steps,
        episodes=None if budget.episodes == UNLIMITED else budget.episodes,
        versions=versions_for(problem, plan),
        reading=reading,
        time_unit=problem.time_unit or reading.time_unit,
        sources=sources,
    )


def versions_for(problem: Problem, plan: Plan) -> dict[str, str]:
    torch = ["torch"] if plan.agent.uses_torch else []
    return versions(*torch, *problem.libraries)


def _has_network(settings: dict[str, Any]) -> bool:
    return "device" in settings


@contextmanager
def new_run(
    out: Path | None, manifest: Manifest, problem: Problem, plan: Plan, *, again: bool = False
) -> Iterator[Run]:
    """Write the run's folder, and keep other processes out of it. `again` discards its training."""
    path = out or _numbered_folder(f"{Path(manifest.problem).stem}-{manifest.agent}")
    if not again:
        refuse_unless_free(path)
    make_folder(path)
    with locked(path, IN_USE):
        if again or _holds_no_training(path):
            sweep(path)
            for name in (POLICY, CHECKPOINT, *reversed(_BEFORE_A_CHECKPOINT)):
                remove(path / name)
        with filling(path, ours=again) as folder:
            if model := problem.data:
                seen = _has_network(manifest.settings) and _own_features(model)
                features = {"features": feature_table(model)} if seen else {}
                write_checkpoint(folder / MODEL, export_model(model) | features)
            if plan.agent.inherited:
                write_checkpoint(folder / INHERITED, plan.agent.inherited.export())
            write_versioned(folder / RUN, manifest.model_dump(mode="json"))
        yield Run(path, manifest)


def refuse_unless_free(path: Path) -> None:
    if not _holds_no_training(path):
        refuse_if_used(path)


def _holds_no_training(path: Path) -> bool:
    """Whether this is a run that stopped before its first checkpoint, and nothing more."""
    try:
        read_versioned(path / RUN)
    except InputError:
        return False
    return all(each.name in _BEFORE_A_CHECKPOINT or is_temporary(each) for each in contents(path))


def _numbered_folder(name: str) -> Path:
    stem = re.sub(r"[^\w.-]+", "-", name)
    for number in count(1):
        path = Path("runs", f"{stem}-{number}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"{path} cannot be created: {error.strerror}. Give --out.") from None
        break
    return path


def check_sources(run: Run, part: str) -> None:
    """Never finish a run on another `problem` or `network` than it began with, unless asked to."""
    if not (edited := changed((run.manifest.sources or {}).get(part, {}))):
        return
    news = f"{edited[0]} has changed, or gone, since {run.path} began."
    if part == "problem" and (run.manifest.map or (run.path / MODEL).exists()):
        print(f"{news} The run goes on with its own copy of the problem.", file=sys.stderr)
        return
    name = run.manifest.reference if part == "problem" else run.manifest.settings[part]
    raise InputError(
        f"{news} Put it back, or start a new run. To go on in spite of that, give --{part} {name}."
    )


def problem_of(run: Run, given: Any) -> Problem:
    """From the folder's own copy if it has one; else from `given`, or the name that it recorded."""
    manifest = run.manifest
    if manifest.map:
        subject: Any = Grid(tuple(manifest.map), manifest.problem)
    elif (run.path / MODEL).exists():
        subject = _stored_model(run, given)
    elif given is not None or manifest.reference:
        subject = as_subject(manifest.reference if given is None else given, manifest.reading)
        subject = listed(subject) if as_agent(manifest.agent).lists_states else subject
    else:
        raise InputError(
            f"{run.path} was trained on a Python object, which cannot be stored. Pass it again: "
            "sojourn.resume(run, problem=...), or --problem file.py:name."
        )
    if isinstance(subject, Problem):
        return subject
    rate = None if manifest.average_by_default else manifest.criterion.rate
    terms = Terms(rate, None, manifest.terminal or None)
    if manifest.criterion.name == "total":
        terms = replace(terms, discount_rate=None, discount_factor=1.0)
    return as_problem(subject, manifest.seed, terms, goal=manifest.goal, episodic=manifest.episodic)


def _stored_model(run: Run, given: Any) -> SMDP:
    saved, manifest = read_checkpoint(run.path / MODEL), run.manifest
    model = replace(restore_model(saved), time_unit=manifest.time_unit)
    if "features" in saved:
        features = dict(zip(model.states, saved["features"], strict=True))
    elif manifest.sources is None and _has_network(manifest.settings):  # 0.1.0 stored none
        features = _features_from(given or manifest.reference)
    else:
        features = {}
    if not features.keys() >= set(model.states):
        return model
    # The copy has the outcomes and actions, so these are never asked for.
    dynamics = Dynamics(lambda *_: (), actions=[], start=model.states, features=features.get)
    return replace(model, dynamics=dynamics)


def _features_from(source: Any) -> dict[Hashable, np.ndarray]:
    """By label, if the model can still be had and has its own."""
    with suppress(InputError):
        if isinstance(model := listed(as_subject(source)), SMDP) and _own_features(model):
            return dict(zip(map(label, model.states), feature_table(model), strict=True))
    return {}


def _own_features(model: SMDP) -> bool:
    return bool(model.dynamics and model.dynamics.features)
