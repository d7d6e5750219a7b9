"""A SimPy model as a problem: an environment whose states and actions have names."""

from functools import partial

from sojourn.core.criterion import Terms
from sojourn.environments.simpy_model import SimPyEnv, SimPyInOwnTerms, SimPyModel
from sojourn.environments.task import EnvMaker
from sojourn.policies.index import NamedIndex, TableIndex
from sojourn.policies.policy import Policy
from sojourn.policies.rule import Rule
from sojourn.problems.environment import Environment


class SimPyProblem(Environment):
    libraries = ("simpy",)

    def __init__(self, simulator: SimPyModel, terms: Terms, episodic: bool | None) -> None:
        super().__init__(simulator.to_env, terms, episodic, usual_factor=1.0)
        self.simulator, self.objective = simulator, simulator.objective
        self.make_env = partial(SimPyEnv, simulator, self.criterion.rate)

    def stage(self, policy: Policy) -> tuple[Policy, EnvMaker]:
        if isinstance(policy, Rule):
            return policy, partial(SimPyInOwnTerms, self.simulator, self.criterion.rate)
        return super().stage(policy)

    def table_index(self) -> TableIndex:
        numbered = super().table_index()  # refuses what no table can hold
        states, actions = self.simulator.states, self.simulator.actions
        return NamedIndex(states, actions) if states else numbered
