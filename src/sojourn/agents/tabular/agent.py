"""The settings and defaults that the tabular agents share."""

from sojourn.agents.agent import Agent, Positive, Rate, Share
from sojourn.core.budget import Budget
from sojourn.core.criterion import CRITERIA
from sojourn.problems.problem import Problem


class Tabular(Agent):
    criteria = CRITERIA
    lists_states = True

    learning_rate: Rate | None = None
    """The first step size of the values."""
    half_life: Positive | None = None
    """The visits after which a table entry's step size has halved."""
    epsilon: Share | None = None
    """The chance of a random action."""

    def default_budget(self, problem: Problem) -> Budget:
        return table_budget(problem)


def table_budget(problem: Problem) -> Budget:
    if problem.kind == "map":
        return Budget(episodes=1000)
    return Budget(steps=2_000_000 if problem.model else 500_000)


def value_defaults(problem: Problem, on_maps: dict[str, float]) -> dict[str, float]:
    if problem.kind == "map":
        return on_maps
    epsilon = 0.3 if only_the_end_counts(problem) else 0.1
    return {"learning_rate": 0.5, "half_life": 100.0, "epsilon": epsilon}


def only_the_end_counts(problem: Problem) -> bool:
    """Whether only the final policy matters, and close rivals must be told apart through the noise."""
    return problem.kind == "model" or not problem.episodic
