"""`subgoals` and `option_model`."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

import numpy as np

from sojourn.api.origin import name_of
from sojourn.core.blas import one_blas_thread
from sojourn.core.budget import Budget, check_seed
from sojourn.core.criterion import Terminal, Terms
from sojourn.core.reading import Reading
from sojourn.core.storage import refuse_if_used
from sojourn.environments.floor_env import FloorEnv
from sojourn.environments.task import EpisodeEnded
from sojourn.exact.solver import checked_model
from sojourn.model.dynamics import Dynamics
from sojourn.model.grid import Grid
from sojourn.model.rooms import Goal, Rooms
from sojourn.model.smdp import SMDP
from sojourn.options.compiled import compile_options
from sojourn.options.subgoals import Subgoals, discover
from sojourn.options.tables import Options, as_options
from sojourn.problems.kinds import as_problem
from sojourn.problems.loading import Arguments, Source, as_subject, listed
from sojourn.problems.maps import Map
from sojourn.problems.problem import Problem

_NOWHERE = -1, -1


def subgoals(
    problem: Source,
    *,
    seed: int = 0,
    steps: int | None = None,
    terminal: Terminal = None,
    arguments: Arguments | None = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
    out: str | PathLike[str] | None = None,
) -> Subgoals:
    """Explore a problem, and find its bottlenecks. A map is explored without a goal.

    Args:
        problem: A name that `load` takes, a model, a DataFrame, a map, a Gymnasium environment, or a
            function that makes one.
        seed: Seeds the exploration.
        steps: The most to take. By default it goes on until the answer is stable.
        terminal: A state where the process ends, or a list of them.
        arguments: Keywords for `gymnasium.make`, or for the function that makes the problem.
        encoding: For a file that is neither Unicode nor Windows-1252.
        column: Maps Sojourn's names for columns to the table's headings.
        time_unit: The model's unit of time, such as `day`.
        out: A new folder in which to save them.
    """
    if out:
        refuse_if_used(Path(out))
    subject = listed(as_subject(problem, Reading(encoding, column, time_unit), arguments))
    seed, most_steps = check_seed(seed), Budget.of(steps, None).steps
    rng = np.random.default_rng([seed, 2])
    posed: Problem
    if isinstance(subject, Rooms) and subject.form != "cells":
        make_env = partial(FloorEnv, subject, Goal(_NOWHERE), pixels=subject.form == "pixels")
        posed = as_problem(make_env, seed, Terms(terminal=terminal), episodic=True)
    elif isinstance(subject, Grid) and terminal is None:
        posed = Map(subject, None, Terms(discount_rate=0.0))
    else:
        posed = as_problem(subject, seed, Terms(terminal=terminal))
    with one_blas_thread():
        try:
            found = _found(posed, rng, seed, most_steps)
        except EpisodeEnded:
            posed = as_problem(subject, seed, episodic=True)
            found = _found(posed, rng, seed, most_steps)
    lines = list(posed.grid.lines) if posed.grid else None
    found = replace(found, problem=name_of(problem, "problem"), map=lines, seed=seed)
    if out:
        found.save(out)
    return found


def _found(problem: Problem, rng: np.random.Generator, seed: int, most_steps: int) -> Subgoals:
    if problem.is_finite or not find_spec("torch"):
        return discover(problem, rng, most_steps, clustered=not problem.is_finite)
    from sojourn.agents.deep.survey import survey

    found = discover(problem, rng, max(most_steps // 2, 1), clustered=True)
    library, steps = survey(problem, seed, most_steps - found.steps)
    return replace(
        found, steps=found.steps + steps, library=library, landmarks=len(library or ()) or None
    )


def option_model(
    model: SMDP | Dynamics,
    options: Options,
    *,
    primitives: bool = False,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    terminal: Terminal = None,
) -> SMDP:
    """The model with these options as its actions, for `solve` under this criterion.

    Args:
        model: A model with finitely many actions.
        options: A list of options, or the subgoals or run that holds them.
        primitives: Keep the model's own actions everywhere, and not only where no option can start.
        discount_rate: The α of exp(-α t), or a text such as `8%/year`. The result holds only for it.
        discount_factor: In place of the rate, the discount for each unit of time.
        terminal: A state where the process ends, or a list of them.
    """
    terms = Terms(discount_rate, discount_factor, terminal)
    return compile_options(checked_model(model), as_options(options), terms, primitives=primitives)
