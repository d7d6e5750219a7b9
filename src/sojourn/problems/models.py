"""A model as a problem: with its states listed, or as a function alone."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import numpy as np

from sojourn.core.criterion import Criterion, Terms
from sojourn.core.errors import InputError
from sojourn.core.labels import json_action, label
from sojourn.environments.model_env import ModelEnv
from sojourn.environments.task import STRETCH, EnvMaker
from sojourn.exact.measuring import measured
from sojourn.exact.solution import Solution
from sojourn.exact.solver import TOLERANCE, pose_model, solve_posed
from sojourn.experience.world import ModelWorld, World
from sojourn.model.dynamics import Dynamics
from sojourn.model.grid import counting_steps
from sojourn.model.lookahead import Lookahead, lookahead_on
from sojourn.model.outline import outline
from sojourn.model.smdp import SMDP
from sojourn.model.stored import storable
from sojourn.policies.index import ModelIndex, TableIndex
from sojourn.policies.policy import Policy
from sojourn.policies.rule import MappingRule
from sojourn.problems.problem import Problem
from sojourn.problems.score import Score
from sojourn.results.estimate import Estimate
from sojourn.simulation import side_by_side
from sojourn.simulation.estimate import simulate_arrays
from sojourn.simulation.player import STEPS

TOTAL = Criterion("total")
_LONGEST_EPISODE = 10_000


class Solvable(Problem):
    """What listed models and maps share: exact answers, and compiled steps."""

    model: SMDP
    discounts_returns = True

    def optimum(self, tolerance: float = TOLERANCE) -> Solution:
        return solve_posed(self.model, self.criterion, tolerance)

    def _exactly(self, policy: Policy, tolerance: float) -> Solution | None:
        if (chain := policy.chain(self.model)) is None:
            return None
        chain = replace(chain, source=f"{self.model.source} under this policy")
        return solve_posed(chain, self.criterion, tolerance, may_be_infinite=True)

    @property
    def is_finite(self) -> bool:
        return True

    def table_index(self) -> TableIndex:
        return ModelIndex(self.model)


class ListedModel(Solvable):
    kind = "model"

    def __init__(self, model: SMDP, terms: Terms) -> None:
        self.model, criterion = pose_model(model, terms)
        super().__init__(
            partial(ModelEnv, self.model, features=True),
            criterion,
            episodic=bool(self.model.terminal.any()),
            objective=model.objective,
        )

    def stage(self, policy: Policy) -> tuple[Policy, EnvMaker]:
        return policy.on_model(self.model)

    def score(self, policy: Policy, seed: int = 0, trained_steps: int = STEPS) -> Score:
        if (chain := policy.chain(self.model)) is None:
            return super().score(policy, seed, trained_steps)
        actions = None if policy.has_options else self._actions_of(chain)
        score, measures = _score_of(chain, self.criterion), partial(self._measures_of, chain)
        return Score(score, self._length_of(chain), actions=actions, find_measures=measures)

    def _measures_of(self, chain: SMDP) -> dict[str, float]:
        return {name: measured(chain, self.criterion, name) for name in self.model.measures}

    def best_score(self) -> Score:
        best = self.optimum()
        if not self.episodic:
            return Score(best.score)
        return Score(best.score, self._length_of(MappingRule(best.policy).chain(self.model)))

    def _length_of(self, chain: SMDP) -> float | None:
        return _score_of(counting_steps(chain), TOTAL) if self.episodic else None

    def _actions_of(self, chain: SMDP) -> dict[Hashable, object]:
        states, boxes = self.model.states, self.model.boxes
        return {
            label(states[state]): json_action(chain.action_of(row), continuous=state in boxes)
            for row, state in enumerate(chain.row_state.tolist())
        }

    def world(self) -> World:
        # A model's policy is wanted in every state, so its episodes start anywhere.
        starts = np.flatnonzero(~self.model.terminal)
        limit = _LONGEST_EPISODE if self.episodic else STRETCH
        return ModelWorld.of(self.model, self.criterion.rate, starts, limit)

    def lookahead(self) -> Lookahead:
        return lookahead_on(self.model)

    @property
    def own_model(self) -> SMDP:
        return self.model

    @property
    def data(self) -> SMDP | None:
        return self.model if storable(self.model) else None

    @property
    def terminal_states(self) -> list[Hashable]:
        return [self.model.states[i] for i in np.flatnonzero(self.model.terminal).tolist()]

    @property
    def time_unit(self) -> str | None:
        return self.model.time_unit


class UnlistedModel(Problem):
    kind = "model"
    discounts_returns = True

    def __init__(self, dynamics: Dynamics, terms: Terms) -> None:
        self.dynamics, known = dynamics, outline(dynamics)
        super().__init__(
            partial(ModelEnv, dynamics),
            terms.criterion(ends=known.ends),
            episodic=known.ends,
            objective=known.objective,
        )

    def stage(self, policy: Policy) -> tuple[Policy, EnvMaker]:
        return policy.on_model(self.dynamics)

    def evaluate(
        self, policy: Policy, seed: int = 0, steps: int | None = None, tolerance: float = TOLERANCE
    ) -> Solution | Estimate:
        most = 16 * steps if steps else side_by_side.MOST_STEPS
        estimate = self._on_arrays(policy, seed, steps or side_by_side.STEPS, most)
        return estimate or super().evaluate(policy, seed, steps, tolerance)

    def score(self, policy: Policy, seed: int = 0, trained_steps: int = STEPS) -> Score:
        steps = min(trained_steps, side_by_side.STEPS)
        if estimate := self._on_arrays(policy, seed, steps, 4 * trained_steps):
            return Score(estimate.score, estimate=estimate, find_measures=estimate.measures.copy)
        return super().score(policy, seed, trained_steps)

    def _on_arrays(self, policy: Policy, seed: int, steps: int, most_steps: int) -> Estimate | None:
        if not (self.dynamics.arrays and (acting := policy.on_arrays(self.dynamics))):
            return None
        policy.reset(seed)
        most_steps = min(most_steps, max(side_by_side.MOST_STEPS, steps))
        return simulate_arrays(self, self.dynamics.arrays, acting, seed, steps, most_steps)

    def lookahead(self) -> Lookahead:
        return lookahead_on(self.dynamics)

    @property
    def own_model(self) -> Dynamics:
        return self.dynamics


def _score_of(chain: SMDP, criterion: Criterion) -> float | None:
    try:
        return solve_posed(chain, criterion).score
    except InputError:  # the policy never ends, so it has no total
        return None
