"""A policy as a user names it: in a run, a saved answer or a table, and perhaps changing with time."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from sojourn.api.origin import name_of
from sojourn.core.criterion import Criterion
from sojourn.core.errors import InputError
from sojourn.core.formats import FIT, FRONTIER, SOLUTION, read_versioned
from sojourn.core.reading import Reading
from sojourn.exact.solution import Solution
from sojourn.exact.solver import TOLERANCE, solve_posed
from sojourn.horizons.schedule import Schedule
from sojourn.horizons.solution import HorizonSolution
from sojourn.horizons.solver import evaluate_for
from sojourn.limits.solution import LotterySolution
from sojourn.model.actions import Timed
from sojourn.model.following import following
from sojourn.model.smdp import SMDP
from sojourn.policies.reader import PolicyLike, as_policy
from sojourn.policies.rule import Rule
from sojourn.problems.loading import Subject, listed
from sojourn.results.manifest import Manifest
from sojourn.results.record import Json
from sojourn.training.folder import BEST
from sojourn.training.run import Run

if TYPE_CHECKING:
    from sojourn.agents.catalogue import AgentLike


def out_of_its_run(
    policy: "Run | PolicyLike", agent: "AgentLike | None" = None
) -> tuple[PolicyLike, Manifest | None]:
    """The policy, and if it comes from a run, how that was trained."""
    if isinstance(policy, Run):
        return policy.policy, policy.manifest
    if isinstance(policy, LotterySolution) or "lottery" in _saved_answer(policy):
        raise InputError(
            "That answer draws one whole policy at the start, which no table of actions can say. "
            "Evaluate each of the policies in its lottery."
        )
    if not isinstance(policy, str | PathLike):
        return policy, None
    if (path := Path(policy)).name == BEST:
        run = Run.open(path.parent, agent)
        return run.best_policy, run.manifest
    if (path / FRONTIER).exists():
        raise InputError(
            f"{path} is a frontier. For one policy of it, use solve with --subject-to."
        )
    if (path / SOLUTION).exists() or (path / FIT).exists():
        return path / "policy.csv", None
    return out_of_its_run(Run.open(path, agent)) if path.is_dir() else (path, None)


def _saved_answer(policy: object) -> Json:
    if isinstance(policy, str | PathLike) and Path(policy, SOLUTION).is_file():
        return read_versioned(Path(policy, SOLUTION))
    return {}


def for_a_horizon(subject: Subject, given: object) -> SMDP:
    if not isinstance(model := listed(subject), SMDP):
        raise InputError(
            f"A horizon needs a table or a function of outcomes, and {name_of(given, 'this')} is neither. "
            "To simulate a SimPyModel for a period, give it until=T and evaluate it without a horizon."
        )
    return model


def _made_for(policy: object) -> float | None:
    """The horizon of an answer that has one."""
    if isinstance(policy, HorizonSolution):
        return policy.horizon
    return _saved_answer(policy).get("horizon")


def schedule_of(
    given: "Run | PolicyLike", model: SMDP, horizon: float | None, reading: Reading
) -> Schedule:
    if horizon and (own := _made_for(given)) and horizon > own * (1 + 1e-9):
        raise InputError(
            f"That policy is for a horizon of {own:g}, and says nothing of the time to {horizon:g}."
        )
    if type(given) is Solution and given.model.rows is model.rows:
        return Schedule.steady(replace(given.chain, start=model.start))
    policy = as_policy(out_of_its_run(given)[0], model, reading)
    if not isinstance(policy, Rule):
        if policy.has_options or (chain := policy.chain(model)) is None:
            raise InputError(
                "This needs a policy that gives an action, or its chances, for each of the model's "
                "states. One that has options or samples from a network can only be evaluated without "
                "a horizon, by simulation."
            )
        return Schedule.steady(chain)
    actions = policy.by_index(model)
    if any(isinstance(each, Timed) for each in actions.values()):
        return Schedule.given(model, actions, policy.source)
    return Schedule.steady(following(model, actions, policy.source))


def priced(
    given: "Run | PolicyLike",
    model: SMDP,
    criterion: Criterion,
    horizon: float | None,
    tolerance: float | None,
    reading: Reading,
) -> Solution | HorizonSolution:
    """A policy's exact worth on a model that has been posed."""
    schedule = schedule_of(given, model, horizon, reading)
    if horizon is not None:
        return evaluate_for(schedule, criterion, horizon, tolerance, model)
    if schedule.changes:
        raise Timed.needs_a_horizon("The policy")
    return solve_posed(schedule.model, criterion, tolerance or TOLERANCE, may_be_infinite=True)
