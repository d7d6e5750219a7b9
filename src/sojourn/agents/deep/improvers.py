"""How the actor of Actor-Critic acts, and the target that moves it a bounded step. δ is the TD error.

Each choice has a softmax π of its own. With the other choices held at the action that was taken, an
option's regret is how far its δ lies below that of the best option. The target is

    π' ∝ π exp(-η min(regret / typical regret, 4))

This is mirror descent. Acting on the critic alone would follow each of its errors, and this adds up its
verdicts over many rounds. The cost grows with the sum of the choices' sizes, not their product.

A point of a box is moved along the slope of δ, which is measured between two mirrored random points.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from sojourn.agents.deep.appraisal import Appraiser
from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.model.lookahead import Lookahead
from sojourn.model.sampling import draw_options
from sojourn.networks.acting import FORBIDDEN

_LARGEST_REGRET, _MOST_CHANGE = 4.0, 20.0
_LEAST_SHARE = 0.01
"""Of π is spread evenly before each step, so that an option which was given up can come back."""
_WIDEST_TIME_RATIO = 4.0
_DOUBT_OF_A_RULE = 0.1


class Lesson(NamedTuple):
    target: np.ndarray
    """For the actor, in each state."""
    luck: Floats
    """δ of the action that was taken, less its mean over the actor's draws."""


class Improver(Protocol):
    """`output` is the actor's in the `states`, and `spread` is how much it explores."""

    def act(
        self, output: np.ndarray, states: np.ndarray, spread: float, rng: np.random.Generator
    ) -> np.ndarray: ...

    def lesson(
        self,
        output: np.ndarray,
        states: np.ndarray,
        actions: np.ndarray,
        spread: float,
        appraise: Appraiser,
        gain: float,
    ) -> Lesson: ...

    def imitation(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The target that makes the actor take these actions."""

    def loss(self, output: Tensor, target: Tensor) -> Tensor: ...


class OptionImprover:
    """Its tables are indexed by state, choice and option. A choice with fewer options is padded."""

    def __init__(self, model: Lookahead, step: Callable[[], float]) -> None:
        """`step` gives η."""
        self.step = step
        self.model, self.choices = model, model.choices
        options = np.arange(max(self.choices.sizes))
        self.real = options < np.c_[self.choices.sizes]
        self.columns = (self.choices.first[:-1, None] + options) * self.real

    def _allowed(self, states: np.ndarray) -> Bools:
        return self.model.masks(states)[:, self.columns] & self.real

    def act(
        self, output: np.ndarray, states: np.ndarray, spread: float, rng: np.random.Generator
    ) -> Ints:
        chances = rng.random((len(states), len(self.choices.sizes)))
        return draw_options(output, self.model.masks(states), self.choices.first, spread, chances)

    def lesson(
        self,
        output: np.ndarray,
        states: np.ndarray,
        actions: Ints,
        spread: float,
        appraise: Appraiser,
        gain: float,
    ) -> Lesson:
        allowed = self._allowed(states)
        taken = actions[..., None] == np.arange(allowed.shape[2])
        errors, times, exponential = self._of_each_option(
            states, actions, allowed & ~taken, appraise, gain
        )
        actor = softmax(np.where(allowed, output[:, self.columns], FORBIDDEN), axis=2)
        even = allowed / allowed.sum(axis=2, keepdims=True)
        drawn = (1 - spread) * actor + spread * even
        luck = ((taken - drawn) * errors).sum(axis=(1, 2))

        # Competing events that two options share put the same errors of the critic into both δ / h.
        # A positive factor keeps the sign of δ, and so the best policy.
        usual = (drawn * times).sum(axis=2, keepdims=True)
        ratio = np.divide(usual, times, out=np.ones_like(times), where=exponential)
        errors *= np.clip(ratio, 1 / _WIDEST_TIME_RATIO, _WIDEST_TIME_RATIO)
        regrets = _in_typical_units(np.where(allowed, errors, -np.inf))
        target = (1 - _LEAST_SHARE) * actor + _LEAST_SHARE * even
        target *= np.exp(
            -np.minimum(self.step() * np.minimum(regrets, _LARGEST_REGRET), _MOST_CHANGE)
        )
        return Lesson(target / target.sum(axis=2, keepdims=True), luck)

    def _of_each_option(
        self, states: np.ndarray, actions: Ints, others: Bools, appraise: Appraiser, gain: float
    ) -> tuple[Floats, Floats, Bools]:
        """δ, h, and whether all of the choice's stays are exponential."""
        state, choice, option = np.nonzero(others)
        changed = actions[state]
        changed[np.arange(len(state)), choice] = option
        owner = np.concatenate([np.arange(len(states)), state])
        order = owner.argsort(kind="stable")
        appraisal = appraise(states[owner[order]], np.vstack([actions, changed])[order])
        own, alternative = np.split(order.argsort(), [len(states)])
        place = np.broadcast_to(own[:, None, None], others.shape).copy()
        place[others] = alternative
        exponential = np.logical_and.reduce(appraisal.exponential[place], axis=2, keepdims=True)
        return appraisal.errors(gain)[place], appraisal.time[place], exponential

    def imitation(self, states: np.ndarray, actions: Ints) -> Floats:
        allowed = self._allowed(states)
        taken = actions[..., None] == np.arange(allowed.shape[2])
        even = allowed / allowed.sum(axis=2, keepdims=True)
        return (1 - _DOUBT_OF_A_RULE) * taken + _DOUBT_OF_A_RULE * even

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        """A target is 0 just where the option is not allowed."""
        logits = output.index_select(1, torch.from_numpy(self.columns.ravel()).to(output.device))
        logits = logits.view(target.shape).masked_fill(target == 0, FORBIDDEN)
        # PyTorch's softmax is many times slower along a short last axis.
        logits, target = logits.permute(2, 0, 1).contiguous(), target.permute(2, 0, 1)
        return -(target * logits.log_softmax(0)).sum(0).mean()


def _in_typical_units(errors: Floats) -> Floats:
    """Each option's regret, over the median regret of a choice's runner-up."""
    regrets = errors.max(axis=2, keepdims=True) - errors
    runner_up = np.where(regrets > 0, regrets, np.inf).min(axis=2)
    runner_up = runner_up[runner_up < np.inf]
    return regrets / (np.median(runner_up) if len(runner_up) else 1)


class PointImprover:
    """The actor's output runs from -1 to 1 across the unit box."""

    def act(
        self, output: np.ndarray, states: np.ndarray, spread: float, rng: np.random.Generator
    ) -> Floats:
        return (1 + output + spread * rng.choice([-1.0, 1.0], output.shape)) / 2

    def lesson(
        self,
        output: np.ndarray,
        states: np.ndarray,
        actions: Floats,
        spread: float,
        appraise: Appraiser,
        gain: float,
    ) -> Lesson:
        both = np.stack([actions, 1 + output - actions], axis=1).reshape(-1, actions.shape[1])
        taken, mirrored = appraise(states.repeat(2, axis=0), both).errors(gain).reshape(-1, 2).T
        slope = (taken - mirrored)[:, None] * np.sign(2 * actions - 1 - output)
        step = spread * np.clip(slope / (np.abs(slope).mean() or 1), -5, 5)
        return Lesson(
            np.clip(output + step, -1 - spread / 2, 1 + spread / 2), (taken - mirrored) / 2
        )

    def imitation(self, states: np.ndarray, actions: Floats) -> Floats:
        return 2 * actions - 1

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        return nn.functional.mse_loss(output, target)
