"""The first paper's method: its settings and their defaults. `learner` has the algorithm."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field

from sojourn.agents.agent import Agent, Count, Positive, Share
from sojourn.agents.learner import Learner
from sojourn.core.budget import UNLIMITED, Budget
from sojourn.core.criterion import CRITERIA
from sojourn.core.errors import InputError
from sojourn.problems.problem import Problem

_DEFAULT_STEPS = 2_000_000
_MOST_ITERATIONS = 10**12
_USUAL_ITERATIONS = {"fit": 40, "direct-all": 400, "direct": 2000}


class Actor(Agent):
    """TD(λ) potentials and an actor network, on a model."""

    criteria = CRITERIA
    lists_states = True
    counts_iterations = True

    update: Literal["direct", "direct-all", "fit"] = "fit"
    """Algorithm 2 at the path's first state, or at all its states; or Algorithm 3."""
    trace_decay: Share = 0.3
    """λ."""
    trace: Literal["accumulating", "replacing"] = "replacing"
    """Whether a visit adds 1 to the state's trace or sets it to 1."""
    path_length: Count | None = None
    """L, the steps sampled under each policy."""
    iterations: Count | None = None
    """The most policies to try."""
    excursions: Annotated[float, Field(ge=0, lt=1)] = 0.25
    """The share of steps spent on short paths from random states. The paper has none."""
    half_life: Positive = 50.0
    """The visits after which a state's step size has halved."""
    inputs: Literal["binary", "features"] = "features"
    """The state's binary digits alone, as in the paper, or with its numeric coordinates."""
    hidden: Annotated[int, Field(ge=1, le=1024)] | None = None
    """Hidden units of the network."""
    descent_rate: Positive = 0.05
    """The step size of Algorithm 2."""
    descent_tolerance: Positive = 1e-4
    """Algorithm 2 stops descending once the weights move by less."""
    stop: Literal["iterations", "gain", "potentials", "improvement"] = "iterations"
    """Also stop once the change in η̄, in g̃, or in J falls under `tolerance`."""
    tolerance: Positive = 1e-4
    """See `stop`."""

    @classmethod
    def as_published(cls, update: Literal["direct", "direct-all", "fit"]) -> Self:
        """The λ, L and 5×3×1 network of the paper's experiment with this update."""
        trace_decay, path_length = (0.0, 20) if update == "fit" else (0.1, 30)
        return cls(
            update=update,
            trace_decay=trace_decay,
            path_length=path_length,
            iterations=500,
            excursions=0,
            inputs="binary",
            hidden=3,
        )

    def default_budget(self, problem: Problem) -> Budget:
        if self.path_length and self.iterations:
            return Budget(self.path_length * self.iterations)
        return Budget(min(_DEFAULT_STEPS, 1000 * (self.path_length or _DEFAULT_STEPS)))

    def resolved(self, problem: Problem, budget: Budget) -> Self:
        if problem.model is None:
            raise InputError(
                "actor needs a model. For an environment, use actor-critic or q-learning."
            )
        if budget.episodes != UNLIMITED:
            raise InputError("actor has no episodes. Give steps, or the setting iterations.")
        iterations = self.iterations or _USUAL_ITERATIONS[self.update]
        length = self.path_length or max(budget.steps // iterations, 1)
        defaults = {
            "path_length": length,
            "iterations": math.ceil(budget.steps / length),
            "hidden": min(max(len(problem.model.states), 16), 64),
        }
        return self.with_defaults("on a model", defaults)

    def extended(self, budget: Budget) -> Self:
        """Each extension may cut a path short, so the steps alone must end it."""
        return self.changed(iterations=min(budget.steps, _MOST_ITERATIONS))

    def learner(self, problem: Problem, seed: int, budget: Budget) -> Learner:
        # These load SciPy's optimisers, which no other agent needs.
        from sojourn.agents.actor.improvement import ActorSettings
        from sojourn.agents.actor.learner import ActorLearner

        assert problem.model
        return ActorLearner(
            problem.model, problem.criterion, self.fill(ActorSettings), seed, budget
        )
