"""A map as a problem. Its score is the chance of reaching the goal within the time limit."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from sojourn.core.budget import UNLIMITED
from sojourn.core.criterion import Terms
from sojourn.environments.grid_env import GridEnv
from sojourn.environments.task import EnvMaker
from sojourn.exact.solver import solve_posed
from sojourn.experience.world import ModelWorld, World
from sojourn.model.grid import Cell, Grid, counting_steps
from sojourn.model.smdp import SMDP
from sojourn.policies.policy import Policy
from sojourn.policies.rule import MappingRule
from sojourn.problems.environment import EPISODIC_FACTOR
from sojourn.problems.models import TOTAL, Solvable
from sojourn.problems.score import Score
from sojourn.simulation.player import STEPS
from sojourn.spaces.description import Action, Env, Observation


class Map(Solvable):
    kind = "map"
    grid: Grid

    def __init__(self, grid: Grid, goal: Cell | None, terms: Terms) -> None:
        """Without a goal, it can only be explored."""
        self.grid, self.goal, self.model = grid, goal, grid.model(goal)
        if not terms.has_discount:
            terms = replace(terms, discount_factor=EPISODIC_FACTOR)
        make_env = partial(GridEnv, grid, goal) if goal else self.model.to_env
        super().__init__(make_env, terms.criterion(ends=True), episodic=True)

    def stage(self, policy: Policy) -> tuple[Policy, EnvMaker]:
        return policy.on_model(self.model, self.make_env)

    def score(self, policy: Policy, seed: int = 0, trained_steps: int = STEPS) -> Score:
        # Only tables: a network would be asked about each cell, with an input as long as the map.
        chain = policy.chain(self.model) if policy.needs_listed_states else None
        if chain is None:
            return super().score(policy, seed, trained_steps)
        arrival, length = _episodes(chain, self.grid.time_limit)
        return Score(arrival, length, actions=policy.actions_by_label())

    def best_score(self) -> Score:
        fastest = solve_posed(counting_steps(self.model), TOTAL)
        arrival, _ = _episodes(MappingRule(fastest.policy).chain(self.model), self.grid.time_limit)
        return Score(arrival, fastest.score)

    def in_own_terms(
        self, env: Env, observation: Observation, action: Action
    ) -> tuple[Observation, Action]:
        return self.model.states[observation], self.model.actions[action]

    def world(self) -> World:
        limit = self.grid.time_limit if self.goal else UNLIMITED
        return ModelWorld.of(self.model, self.criterion.rate, np.array(self.model.start), limit)


def _episodes(chain: SMDP, limit: int) -> tuple[float, float]:
    """The chance of ending within the time limit, and the mean length with that limit."""
    rows, live = chain.rows, ~chain.terminal
    moves = sparse.csr_array((rows.probability, rows.target, rows.first), (len(rows), len(live)))
    backwards = moves[:, live].T.tocsr()
    running = np.bincount(chain.start, minlength=len(live))[live] / len(chain.start)
    length = 0.0
    for _ in range(limit):
        if (left := running.sum()) < 1e-12:
            break
        length, running = length + left, backwards @ running
    return round(1 - running.sum(), 11), length
