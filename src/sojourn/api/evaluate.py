"""`evaluate`: exactly where that is possible, and otherwise by simulation."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium as gym

from sojourn.core.budget import Budget, check_seed
from sojourn.core.criterion import Terms
from sojourn.core.reading import Reading
from sojourn.environments.copies import Borrowed, reads
from sojourn.environments.task import EpisodeEnded
from sojourn.exact.solution import Solution
from sojourn.exact.solver import TOLERANCE
from sojourn.policies.policy import Policy
from sojourn.policies.reader import as_policy
from sojourn.problems.kinds import as_problem
from sojourn.problems.loading import as_subject, listed, load_beside
from sojourn.simulation.estimate import Estimate
from sojourn.training.run import Run


def evaluate(
    problem: Any,
    policy: Any,
    *,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    terminal: Any = None,
    tolerance: float = TOLERANCE,
    steps: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
) -> Solution | Estimate:
    """The worth of a policy, under the criteria of `solve`.

    The policy is a run or its policy, a mapping or function from states to actions, a sequence in the
    order of a model's states, or a DataFrame or file with `state` and `action` columns. For a state it
    may give `{action: probability}`. The answer is an exact Solution on an SMDP. It is an Estimate on
    anything else, for a policy that has options or samples its actions, or if `steps` asks for a
    simulation. That starts with so many steps, and lengthens its runs until the estimate is steady.
    """
    seed, reading = check_seed(seed), Reading(encoding, column, time_unit)
    if steps is not None:
        steps = Budget.of(steps, None).steps
    terms = Terms(discount_rate, discount_factor, terminal)
    if isinstance(policy, str | PathLike):
        subject = load_beside(problem, Path(policy), reading, None)
        policy = Run.open(policy) if Path(policy).is_dir() else policy
    else:
        subject = as_subject(problem, reading)
    episodic = True if isinstance(policy, Run) and policy.manifest.episodic else None
    policy = policy.policy if isinstance(policy, Run) else policy
    if isinstance(subject, gym.Env) and reads(policy, subject):
        subject = partial(Borrowed, subject)
    if isinstance(policy, Policy) and policy.needs_listed_states:
        subject = listed(subject)
    pose = partial(as_problem, subject, seed, terms, reading.time_unit)
    posed = pose(episodic=episodic)
    policy = as_policy(policy, posed.model, reading)
    try:
        return posed.evaluate(policy, seed, steps, tolerance)
    except EpisodeEnded:
        return pose(episodic=True).evaluate(policy, seed, steps, tolerance)
