"""A run's problem, made again from its folder."""

import sys
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sojourn.core.errors import InputError
from sojourn.core.labels import label
from sojourn.core.storage import read_checkpoint
from sojourn.model.dynamics import Dynamics
from sojourn.model.grid import Grid
from sojourn.model.outline import feature_table, has_own_features
from sojourn.model.rooms import Rooms
from sojourn.model.smdp import SMDP
from sojourn.model.stored import restore_model
from sojourn.problems.kinds import as_problem
from sojourn.problems.loading import Source, Subject, as_subject, listed
from sojourn.problems.problem import Problem
from sojourn.training.folder import MODEL, RunFolder
from sojourn.usercode.sources import changed


def has_own_copy(run: RunFolder) -> bool:
    """Of its problem."""
    return bool(run.manifest.lines) or (run.path / MODEL).exists()


def check_sources(run: RunFolder, part: str, name: str | None) -> None:
    """Never finish a run on another `problem`, `network` or `agent` than it began with, unless asked to."""
    if not (edited := changed((run.manifest.sources or {}).get(part, {}))):
        return
    news = f"{edited[0]} has changed, or gone, since {run.path} began."
    if part == "problem" and has_own_copy(run):
        print(f"{news} The run goes on with its own copy of the problem.", file=sys.stderr)
        return
    raise InputError(
        f"{news} Put it back, or start a new run. To go on in spite of that, give --{part} {name}."
    )


def problem_of(run: RunFolder, given: "Source | None", *, lists_states: bool) -> Problem:
    """From the folder's own copy if it has one; else from `given`, or the name that it recorded."""
    manifest = run.manifest
    subject: Subject
    if isinstance(given, Problem):
        return given
    if manifest.rooms:
        subject = Rooms(source=manifest.problem, **dict(manifest.rooms))
    elif manifest.map:
        subject = Grid(tuple(manifest.map), manifest.problem)
    elif (run.path / MODEL).exists():
        subject = _stored_model(run, given)
    elif (source := manifest.reference if given is None else given) is not None:
        arguments = manifest.arguments if isinstance(source, str) else None
        subject = as_subject(source, manifest.reading, arguments)
    else:
        raise InputError(
            f"{run.path} was trained on a Python object, which cannot be stored. Pass it again: "
            "sojourn.resume(run, problem=...), or --problem file.py:name."
        )
    if isinstance(subject, Problem):
        return subject
    subject = listed(subject) if lists_states else subject
    terms = manifest.terms
    return as_problem(subject, manifest.seed, terms, goal=manifest.goal, episodic=manifest.episodic)


def _stored_model(run: RunFolder, given: "Source | None") -> SMDP:
    saved, manifest = read_checkpoint(run.path / MODEL), run.manifest
    model = replace(restore_model(saved), time_unit=manifest.time_unit)
    features = dict(zip(model.states, saved.get("features", ()), strict=False))
    source = manifest.reference if given is None else given
    if manifest.lacks_its_features and source is not None:
        features = _features_from(source)
    if not features.keys() >= set(model.states):
        return model
    # The copy has the outcomes and actions, so these are never asked for.
    dynamics = Dynamics(lambda *_: (), actions=[], start=model.states, features=features.get)
    return replace(model, dynamics=dynamics)


def _features_from(source: Source) -> dict[Hashable, np.ndarray]:
    """By label, if the model can still be had and has its own."""
    with suppress(InputError):
        if isinstance(model := listed(as_subject(source)), SMDP) and has_own_features(model):
            return dict(zip(map(label, model.states), feature_table(model), strict=True))
    return {}
