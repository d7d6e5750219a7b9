"""`subgoals`."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sojourn.core.blas import one_blas_thread
from sojourn.core.budget import Budget, check_seed
from sojourn.core.criterion import Terms
from sojourn.core.formats import SUBGOALS, versions, write_versioned
from sojourn.core.reading import Reading
from sojourn.core.storage import filling, refuse_if_used
from sojourn.environments.task import EpisodeEnded
from sojourn.model.grid import Grid
from sojourn.options.subgoals import Subgoals, discover
from sojourn.problems.kinds import as_problem
from sojourn.problems.loading import as_subject, listed
from sojourn.problems.maps import Map
from sojourn.problems.problem import Problem
from sojourn.report.figures import subgoal_figures
from sojourn.report.style import save_all


@one_blas_thread()
def subgoals(
    problem: Any,
    *,
    seed: int = 0,
    steps: int | None = None,
    terminal: Any = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
    out: str | PathLike[str] | None = None,
) -> Subgoals:
    """Explore a problem, for at most `steps`, and find its bottlenecks. A map is explored without a goal."""
    if out:
        refuse_if_used(Path(out))
    subject = listed(as_subject(problem, Reading(encoding, column, time_unit)))
    seed = check_seed(seed)
    posed: Problem
    if isinstance(subject, Grid) and terminal is None:
        posed = Map(subject, None, Terms(0.0))
    else:
        posed = as_problem(subject, seed, Terms(terminal=terminal))
    rng, most = np.random.default_rng([seed, 2]), Budget.of(steps, None).steps
    try:
        found = discover(posed, rng, most, clustered=not posed.is_finite)
    except EpisodeEnded:
        posed = as_problem(subject, seed, episodic=True)
        found = discover(posed, rng, most, clustered=not posed.is_finite)
    if out:
        name = str(problem) if isinstance(problem, str | PathLike) else "problem"
        saved = found.to_dict() | {
            "problem": name,
            "map": posed.grid and posed.grid.lines,
            "seed": seed,
        }
        more = {"options": list(map(asdict, found.options)), "versions": versions()}
        with filling(Path(out)) as folder:
            save_all(subgoal_figures(saved), folder)
            write_versioned(folder / SUBGOALS, saved | more)
    return found
