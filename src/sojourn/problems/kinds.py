"""Which kind of problem a model, a map or an environment becomes."""

import gymnasium as gym

from sojourn.core.criterion import NO_TERMS, Terms
from sojourn.core.errors import InputError
from sojourn.environments.atari import Atari
from sojourn.environments.copies import Copies
from sojourn.environments.simpy_model import SimPyModel
from sojourn.model.dynamics import Dynamics
from sojourn.model.grid import Cell, Grid
from sojourn.model.rooms import Rooms
from sojourn.model.smdp import SMDP
from sojourn.problems.environment import AtariGame, Environment
from sojourn.problems.loading import Subject
from sojourn.problems.maps import Map
from sojourn.problems.models import ListedModel, UnlistedModel
from sojourn.problems.problem import Problem
from sojourn.problems.rooms import rooms_problem
from sojourn.problems.simpy_problem import SimPyProblem


def as_problem(
    subject: Subject,
    seed: int = 0,
    terms: Terms = NO_TERMS,
    time_unit: str | None = None,
    *,
    goal: Cell | None = None,
    episodic: bool | None = None,
) -> Problem:
    """Settle the criterion. Unless they are given, `seed` draws a map's goal, and random play tells
    whether an environment is episodic."""
    if isinstance(subject, Problem):
        if terms != NO_TERMS:
            raise InputError("A Problem has its criterion already. Give the discount to pose.")
        return subject
    if isinstance(subject, SMDP):
        return ListedModel(subject, terms)
    if terms.terminal:
        remedy = "Give its listed()." if isinstance(subject, Dynamics) else "This has its own ends."
        raise InputError(f"Terminal states are for listed models. {remedy}")
    terms = terms.in_unit(time_unit)
    match subject:
        case Dynamics():
            return UnlistedModel(subject, terms)
        case Rooms():
            return rooms_problem(subject, subject.goals(seed, goal), terms)
        case Grid():
            return Map(subject, goal or subject.draw_goal(seed), terms)
        case SimPyModel():
            return SimPyProblem(subject, terms, episodic)
        case Atari():
            return AtariGame(subject, terms, episodic=True)
        case gym.Env():
            return Environment(Copies(subject), terms, episodic)
    return Environment(subject, terms, episodic)
