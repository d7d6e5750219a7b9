"""`evaluate`."""

from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import gymnasium as gym

from sojourn.api.given_policy import for_a_horizon, out_of_its_run, priced
from sojourn.api.origin import name_of, origin_of
from sojourn.core.activity import displayed
from sojourn.core.budget import Budget, check_seed
from sojourn.core.criterion import Terminal, Terms
from sojourn.core.errors import InputError
from sojourn.core.reading import Reading
from sojourn.environments.copies import Borrowed, reads
from sojourn.environments.task import EpisodeEnded
from sojourn.exact.solution import Solution
from sojourn.exact.solver import TOLERANCE
from sojourn.horizons.solution import HorizonSolution
from sojourn.horizons.solver import pose_horizon, solve_for
from sojourn.model.grid import Grid
from sojourn.policies.policy import Policy
from sojourn.policies.reader import PolicyLike, as_policy
from sojourn.problems.kinds import as_problem
from sojourn.problems.loading import Arguments, Source, as_subject, listed, load_beside
from sojourn.results.estimate import Estimate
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
    horizon: float | str | None = None,
    tolerance: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    agent: "AgentLike | None" = None,
    arguments: Arguments | None = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
    progress: bool = True,
) -> Solution | HorizonSolution | Estimate:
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
        horizon: On a model, count only until this time, as `solve` does.
        tolerance: The largest error of an exact answer, as for `solve`.
        steps: Simulate, starting with so many steps, even where an exact answer is possible.
        seed: Seeds a simulation, and draws a map's goal. By default a run keeps its own goal.
        agent: Your own agent, if the policy is a run's folder that needs its code.
        arguments: Keywords for `gymnasium.make`, or for the function that makes the problem.
        encoding: For a file that is neither Unicode nor Windows-1252.
        column: Maps Sojourn's names for columns to the table's headings.
        time_unit: The model's unit of time, such as `day`.
        progress: Whether to show on a terminal how far a long simulation has come.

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
    given, trained = out_of_its_run(policy, agent)
    if horizon is not None:
        if steps:
            raise InputError("A horizon is priced without steps. To simulate one, use forecast.")
        subject = for_a_horizon(subject, problem)
        model, criterion, time = pose_horizon(subject, terms, horizon)
        origin = origin_of(problem, terms, reading, model.time_unit)
        return priced(
            given if trained else policy, model, criterion, time, tolerance, reading
        ).asked_as(
            replace(origin, settings={"policy": name_of(policy, "a Python object")}),
            partial(solve_for, model, criterion, time, tolerance),
        )
    tolerance = TOLERANCE if tolerance is None else tolerance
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
    with displayed(progress):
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
