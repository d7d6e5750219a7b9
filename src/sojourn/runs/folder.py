"""Starting a run folder, and rebuilding its problem from it."""

import re
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sojourn.agents.catalogue import agent_named
from sojourn.envs.atari import Atari
from sojourn.envs.grid import Grid
from sojourn.envs.problem import Problem, pose
from sojourn.errors import InputError
from sojourn.labels import label
from sojourn.learning import UNLIMITED
from sojourn.model.stored import export_model, restore_model, storable
from sojourn.runs.formats import RUN, versions, write_versioned
from sojourn.runs.learners import Plan, subject_for
from sojourn.runs.loading import as_subject, lasting_reference
from sojourn.runs.run import INHERITED, MODEL, Manifest, Run
from sojourn.storage import new_folder, read_state, write_state


def start_run(
    out: Path | None, given: Any, problem: Problem, plan: Plan, seed: int, name: str | None
) -> Run:
    named = isinstance(given, str | PathLike)
    model, grid, budget = problem.model, problem.grid, plan.budget
    kind = "map" if grid else "model" if model or problem.unlisted else "environment"
    name = name or (str(given) if named else kind)
    settings = plan.agent.settings()
    libraries = ["torch"] * ("device" in settings) + ["ale-py"] * isinstance(
        problem.make_env, Atari
    )
    if "network" in settings:
        settings["network"] = lasting_reference(settings["network"])
    manifest = Manifest(
        problem=name,
        reference=lasting_reference(given) if named else None,
        map=list(grid.lines) if grid else None,
        goal=problem.goal,
        terminal=[label(model.states[i]) for i in np.flatnonzero(model.terminal).tolist()]
        if model and not grid
        else [],
        criterion=problem.criterion,
        episodic=problem.episodic,
        objective=problem.objective,
        agent=plan.agent.name,
        settings=settings,
        seed=seed,
        steps=None if budget.steps == UNLIMITED else budget.steps,
        episodes=None if budget.episodes == UNLIMITED else budget.episodes,
        versions=versions(*libraries),
    )
    path = new_folder(out) if out else _numbered_folder(f"{Path(name).stem}-{plan.agent.name}")
    try:
        (path / "figures").mkdir()  # also the claim on the folder, should two runs want it at once
    except FileExistsError:
        raise InputError(f"Another run has just taken {path}. Choose another --out.") from None
    if model and not grid and storable(model):
        write_state(path / MODEL, export_model(model))
    if plan.inherited:
        write_state(path / INHERITED, plan.inherited)
    write_versioned(path / RUN, manifest.model_dump(mode="json"))
    return Run(path, manifest)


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


def problem_of(run: Run, given: Any) -> Problem:
    """From the folder's own copy if it has one; else from `given`, or the name that it recorded."""
    manifest = run.manifest
    if manifest.map:
        subject: Any = Grid(tuple(manifest.map), manifest.problem)
    elif (run.path / MODEL).exists():
        subject = restore_model(read_state(run.path / MODEL))
    elif given is not None or manifest.reference:
        subject = as_subject(manifest.reference if given is None else given)
        subject = subject_for(agent_named(manifest.agent, {}), subject)
    else:
        raise InputError(
            f"{run.path} was trained on a Python object, which cannot be stored. Pass it again: "
            "sojourn.resume(run, problem=...), or --problem file.py:name."
        )
    problem = pose(
        subject,
        manifest.seed,
        manifest.criterion.rate,
        terminal=manifest.terminal or None,
        goal=manifest.goal,
    )
    return replace(problem, criterion=manifest.criterion, episodic=manifest.episodic)
