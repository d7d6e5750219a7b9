"""A Gymnasium environment as a problem, and an Atari game as a special one."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from sojourn.core.criterion import Terms
from sojourn.core.errors import InputError, SojournError
from sojourn.core.storage import Checkpoint
from sojourn.environments.atari import Atari
from sojourn.environments.model_env import ModelEnv
from sojourn.environments.task import EnvMaker
from sojourn.experience.batch import AtariBatch, Batch
from sojourn.problems.problem import Problem
from sojourn.spaces.description import Env, Observation
from sojourn.spaces.masks import random_action

EPISODIC_FACTOR = 0.99
_PROBE_STEPS = 5000
_PROBE_STEPS_WITH_A_TIME_LIMIT = 20_000
_LONGEST_HOLD = 50
_STEPS_TO_SHOW_A_DURATION = 20


class Environment(Problem):
    def __init__(
        self,
        make_env: EnvMaker,
        terms: Terms,
        episodic: bool | None = None,
        usual_factor: float = EPISODIC_FACTOR,
    ) -> None:
        """Unless `episodic` is known, random play decides it. Episodes get the `usual_factor` by default."""
        restarts = terms.discount_rate == 0
        if episodic is None and not restarts:
            episodic = not _seems_endless(make_env)
        episodic = bool(episodic) and not restarts
        self.discounts_returns = terms.has_discount
        if episodic and not terms.has_discount:
            terms = replace(terms, discount_factor=usual_factor)
        criterion = terms.criterion(ends=episodic)
        super().__init__(make_env, criterion, episodic=episodic, restarts=restarts)


class AtariGame(Environment):
    make_env: Atari
    clips_rewards = True
    libraries = ("ale-py",)

    def batch(self, count: int, threads: int = 1) -> Batch:
        return AtariBatch(self, self.make_env, count, threads)

    def protocol(self) -> Checkpoint:
        return self.make_env.protocol()

    def picture(self, env: Env, observation: Observation) -> np.ndarray:
        """The newest of the frames that the agent sees."""
        return observation[-1]


def _seems_endless(make_env: EnvMaker) -> bool:
    """Whether this is a simulator: it reports durations, and random play does not end it."""
    with closing(make_env()) as env:
        if isinstance(env, ModelEnv):
            return not env.outline.ends
        try:
            return not env.metadata.get("episodic") and _outlasts_random_play(env)
        except SojournError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The environment failed in random play: {error!r}. It needs reset(seed=, options=) "
                "to return two values, and step(action) five."
            ) from error


def _outlasts_random_play(env: Env) -> bool:
    """Actions are held for heavy-tailed spells, which reach far goals (Dabney et al., 2021).

    The seed is fixed, so that every run on one environment has the same criterion.
    """
    env.action_space.seed(0)
    rng = np.random.default_rng(0)
    _, info = env.reset(seed=0)
    timed, step, steps, held_until = False, 0, _PROBE_STEPS, 0
    while step < steps:
        if step >= held_until or "action_mask" in info:
            action = random_action(env.action_space, info)
            held_until = step + min(rng.zipf(1.5), _LONGEST_HOLD)
        _, _, terminated, truncated, info = env.step(action)
        timed, step = timed or "duration" in info, step + 1
        if terminated or (not timed and step > _STEPS_TO_SHOW_A_DURATION):
            return False
        if truncated:
            _, info = env.reset()
            steps = _PROBE_STEPS_WITH_A_TIME_LIMIT
    return True
