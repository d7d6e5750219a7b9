"""An agent made ready for one problem, with nothing left to defaults."""

from concurrent.futures import Executor
from typing import NamedTuple

from sojourn.agents.agent import Agent
from sojourn.agents.learner import Learner
from sojourn.core.budget import UNLIMITED, Budget
from sojourn.core.errors import InputError
from sojourn.core.parallel import Workers
from sojourn.core.storage import Checkpoint
from sojourn.model.outline import feature_table, has_own_features
from sojourn.model.stored import export_model
from sojourn.problems.problem import Problem
from sojourn.usercode.sources import Sources, send_by_value, watching


class Plan(NamedTuple):
    problem: Problem
    agent: Agent
    """As the run records it."""
    loaded: Agent
    """The same, holding any network that it names, since a worker may not have that file."""
    network_sources: Sources
    budget: Budget
    workers: Workers

    def build(self, seed: int) -> Learner:
        learner = self.loaded.learner(self.problem, seed, self.budget)
        if not isinstance(learner, Learner):
            raise InputError(
                f"{type(self.agent).__name__}.learner gave {learner!r:.80}. It must return an "
                "instance of a subclass of sojourn.Learner."
            )
        try:
            float(learner.steps + learner.progress)
        except (AttributeError, TypeError) as error:
            raise InputError(
                f"{type(learner).__name__} needs `steps` and `progress` as numbers: {error}. Has it "
                "called super().__init__(problem, seed, budget), or made progress a property?"
            ) from None
        learner.use_workers(self.workers)
        return learner

    def model_to_store(self) -> Checkpoint | None:
        """If the model is all data: with its own features, if the agent may look at those."""
        if (model := self.problem.data) is None:
            return None
        saved = export_model(model)
        if has_own_features(model) and (self.agent.uses_torch or self.agent.is_own):
            saved["features"] = feature_table(model)
        return saved


def plan(problem: Problem, agent: Agent, budget: Budget, workers: Workers = None) -> Plan:
    agent.check(problem)
    if budget.is_open:
        budget = agent.default_budget(problem)
    if (change := problem.changes_after) and not (
        change < budget.steps < budget.episodes == UNLIMITED
    ):
        raise InputError(f"The goal moves after {change:,} steps. Give a budget of more steps.")
    agent = agent.resolved(problem, budget)
    with watching(agent.network_reference) as network_sources:
        loaded = agent.loaded()
    if isinstance(workers, Executor):
        send_by_value(agent.own_files())
    return Plan(problem, agent, loaded, network_sources, budget, workers)
