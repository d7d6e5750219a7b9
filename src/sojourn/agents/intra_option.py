"""The agent that runs with options that are given as tables or as functions.

on finite spaces     `tabular.intra_option`
on any others        `deep.intra_option_learner`
"""

from dataclasses import replace
from typing import Self

from sojourn.agents.agent import Agent
from sojourn.agents.deep.dqn import DQN
from sojourn.agents.deep.settings import DQNSettings
from sojourn.agents.learner import Learner
from sojourn.agents.tabular.agent import Tabular
from sojourn.agents.tabular.intra_option import IntraOptionLearner, reuse_defaults
from sojourn.core.budget import Budget
from sojourn.core.criterion import CRITERIA
from sojourn.core.errors import InputError
from sojourn.options.inherited import Inherited
from sojourn.options.tables import tabulated
from sojourn.policies.stored import OwnCode
from sojourn.problems.problem import Problem
from sojourn.spaces.description import describe


class IntraOption(DQN, Tabular):
    """Intra-option Q-learning over given options and the plain actions."""

    criteria = CRITERIA
    lists_states = True

    @classmethod
    def in_place_of(cls, agent: Agent, inherited: Inherited) -> Self:
        """With the settings that were chosen for `agent`."""
        chosen = {
            name: value
            for name, value in agent
            if value is not None and (name, value) not in _WITHOUT_MEANING
        }
        if chosen.pop("options", None) not in (None, len(inherited.options)):
            raise InputError(
                f"The other run brings {len(inherited.options)} options. Leave their number out."
            )
        if unknown := chosen.keys() - cls.model_fields.keys():
            raise InputError(
                f"The setting {min(unknown)!r} has no effect on {agent.label} with options from another "
                f"run, which runs as {cls.name}."
            )
        taken = cls(**chosen)._inheriting(replace(inherited, moves=None))
        return taken.resumed() if agent._resumed else taken

    def with_options(self, inherited: Inherited) -> Self:
        inherited.as_tables()
        return self._inheriting(inherited)

    @property
    def _given(self) -> Inherited:
        if self.inherited is None:
            raise InputError(f"{self.name} needs options. Give --options-from.")
        return self.inherited

    def own_code(self) -> OwnCode:
        return super().own_code()._replace(options=self.inherited.options if self.inherited else ())

    def default_budget(self, problem: Problem) -> Budget:
        return (Tabular if problem.is_finite else DQN).default_budget(self, problem)

    def resolved(self, problem: Problem, budget: Budget) -> Self:
        given = self._given
        if not problem.is_finite and given.is_code:
            if problem.criterion.name == "average":
                raise InputError(
                    f"With a network, {self.name} needs a discount, such as --discount-rate 0.01."
                )
            return super().resolved(problem, budget)
        if not describe(problem.spaces[0]).is_finite:
            raise InputError(
                "These options are tables of states, and this problem's states cannot be listed. Give "
                "functions of the observation, or options from a run on this problem."
            )
        # As tables they are stored with the run, which then needs none of the user's code.
        tables = replace(given, options=tabulated(given.options, problem.table_index()))
        agent = self.changed(device=None) if self.device in ("auto", "cpu") else self
        return agent._inheriting(tables).with_defaults(
            "in its tabular form", reuse_defaults(problem)
        )

    def learner(self, problem: Problem, seed: int, budget: Budget) -> Learner:
        if not self.uses_torch:
            return IntraOptionLearner(problem, self, seed, budget, self._given.options)
        from sojourn.agents.deep.intra_option_learner import DeepIntraOption  # needs PyTorch

        return DeepIntraOption(problem, self.fill(DQNSettings), seed, budget, self._given.options)


_WITHOUT_MEANING = [("options", 4), ("options", "auto"), ("replay", False)]
"""Defaults of the agents that it stands in for."""
