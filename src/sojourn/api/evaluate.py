"""`evaluate`."""

from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import gymnasium as gym

from sojourn.api.origin import name_of, origin_of
from sojourn.core.budget import Budget, check_seed
from sojourn.core.criterion import Terminal, Terms
from sojourn.core.errors import InputError
from sojourn.core.formats import FIT, SOLUTION, read_versioned
from sojourn.core.reading import Reading
from sojourn.environments.copies import Borrowed, reads
from sojourn.environments.task import EpisodeEnded
from sojourn.exact.solution import Solution
from sojourn.exact.solver import TOLERANCE
from sojourn.limits.solution import LotterySolution
from sojourn.model.grid import Grid
from sojourn.policies.policy import Policy
from sojourn.policies.reader import PolicyLike, as_policy
from sojourn.problems.kinds import as_problem
from sojourn.problems.loading import Arguments, Source, as_subject, listed, load_beside
from sojourn.results.estimate import Estimate
from sojourn.results.manifest import Manifest
from sojourn.training.folder import BEST
from sojourn.training.run import Run

if TYPE_CHECKING:
    from sojourn.agents.catalogue import AgentLike


def evaluate(
    problem: Source,
    policy: "Run | PolicyLike",
    *,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    terminal: Terminal = None,
    tolerance: float = TOLERANCE,
    steps: int | None = None,
    seed: int | None = None,
    agent: "AgentLike | None" = None,
    arguments: Arguments | None = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
) -> Solution | Estimate:
    """The worth of a policy, under the criteria of `solve`.

    Args:
        problem: A name that `load` takes, a model, a DataFrame, a map, a Gymnasium environment, or a
            function that makes one.
        policy: A solution, a run, the folder of either, or a run's policy; a mapping or function from
            states to actions; a sequence in the order of a model's states; or a DataFrame or file with
            `state` and `action` columns. For a state it may give `{action: probability}`.
        discount_rate: The α of exp(-α t), or a text such as `8%/year`.
        discount_factor: In place of the rate, the discount for each unit of time.
        terminal: A state where the process ends, or a list of them.
        tolerance: The largest error of an exact answer, relative to it.
        steps: Simulate, starting with so many steps, even where an exact answer is possible.
        seed: Seeds a simulation, and draws a map's goal. By default a run keeps its own goal.
        agent: Your own agent, if the policy is a run's folder that needs its code.
        arguments: Keywords for `gymnasium.make`, or for the function that makes the problem.
        encoding: For a file that is neither Unicode nor Windows-1252.
        column: Maps Sojourn's names for columns to the table's headings.
        time_unit: The model's unit of time, such as `day`.

    Returns:
        An exact Solution on a listed model or a map. Otherwise an Estimate, as also for a policy that has
        options or samples its actions. A simulation lengthens its runs until the estimate is steady.
    """
    reading = Reading(encoding, column, time_unit)
    terms = Terms(discount_rate, discount_factor, terminal)
    steps = steps if steps is None else Budget.of(steps, None).steps
    if isinstance(policy, str | PathLike):
        subject = load_beside(problem, Path(policy), reading, arguments)
    else:
        subject = as_subject(problem, reading, arguments)
    given, trained = _out_of_its_run(policy, agent)
    episodic = True if trained and trained.episodic else None
    same_map = trained and isinstance(subject, Grid) and trained.lines == subject.lines
    goal = trained.goal if trained and same_map and seed is None else None
    seed = check_seed(seed or 0)
    if isinstance(subject, gym.Env) and reads(given, subject):
        subject = partial(Borrowed, subject)
    if isinstance(given, Policy) and given.needs_listed_states:
        subject = listed(subject)
    posed = as_problem(subject, seed, terms, reading.time_unit, goal=goal, episodic=episodic)
    acting = as_policy(given, posed.model, reading)
    try:
        worth = posed.evaluate(acting, seed, steps, tolerance)
    except EpisodeEnded:
        posed = as_problem(subject, seed, terms, reading.time_unit, episodic=True)
        worth = posed.evaluate(acting, seed, steps, tolerance)

    origin = origin_of(problem, terms, reading, posed.time_unit)
    settings = {
        "policy": name_of(policy, "a Python object"),
        "steps": steps,
        "discount_rate": posed.criterion.rate if discount_rate or posed.grid else discount_rate,
        "discount_factor": discount_factor,
        "terminal": origin.terminal,
    }
    if posed.grid:
        origin = replace(origin, seed=seed, map=list(posed.grid.lines), goal=posed.goal)
    if isinstance(worth, Solution):
        return worth.asked_as(replace(origin, settings=settings), partial(posed.optimum, tolerance))
    return replace(worth, origin=replace(origin, seed=seed, settings=settings))


def _is_a_lottery(policy: object) -> bool:
    if isinstance(policy, str | PathLike) and Path(policy, SOLUTION).is_file():
        return "lottery" in read_versioned(Path(policy, SOLUTION))
    return isinstance(policy, LotterySolution)


def _out_of_its_run(
    policy: "Run | PolicyLike", agent: "AgentLike | None"
) -> tuple[PolicyLike, Manifest | None]:
    """The policy, and if it comes from a run, how that was trained."""
    if isinstance(policy, Run):
        return policy.policy, policy.manifest
    if _is_a_lottery(policy):
        raise InputError(
            "That answer draws one whole policy at the start, which no table of actions can say. "
            "Evaluate each of the policies in its lottery."
        )
    if not isinstance(policy, str | PathLike):
        return policy, None
    if (path := Path(policy)).name == BEST:
        run = Run.open(path.parent, agent)
        return run.best_policy, run.manifest
    if (path / SOLUTION).exists() or (path / FIT).exists():
        return path / "policy.csv", None
    return _out_of_its_run(Run.open(path, agent), None) if path.is_dir() else (path, None)
