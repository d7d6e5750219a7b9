"""Where a user's subclass of Option-Critic changes when options end."""

from typing import Protocol

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError, TrainingError


class Termination(Protocol):
    """Each array has an entry for each option along its last axis."""

    def termination_chance(self, learnt: Floats, values: Floats) -> Floats: ...

    def termination_advantage(self, usual: Floats, values: Floats) -> Floats: ...


def chance_by(rule: Termination | None, learnt: Floats, values: Floats) -> Floats:
    if rule is None:
        return learnt
    chance = _like(learnt, rule.termination_chance(learnt, values), "termination_chance")
    if chance.min() < 0 or chance.max() > 1:
        raise TrainingError(f"termination_chance gave {chance!r:.80}. Give chances from 0 to 1.")
    return chance


def advantage_by(rule: Termination | None, usual: Floats, values: Floats) -> Floats:
    if rule is None:
        return usual
    return _like(usual, rule.termination_advantage(usual, values), "termination_advantage")


def check_rule(rule: Termination, options: int) -> None:
    """A method is given one state at some times and many at others, so it must treat them alike."""
    values = np.sin(np.arange(3.0 * options) ** 2).reshape(3, options) * [[1], [0.01], [100]]
    usual, learnt = values - values.max(axis=-1, keepdims=True), np.cos(values) ** 2
    for name, ask, given in (("chance", chance_by, learnt), ("advantage", advantage_by, usual)):
        one_by_one = [ask(rule, *state) for state in zip(given, values, strict=True)]
        if not np.allclose(ask(rule, given, values), one_by_one):
            raise InputError(
                f"termination_{name} answers differently for a state when it is given several at "
                "once. Reduce along the options alone, as in values.max(axis=-1, keepdims=True)."
            )


def _like(given: Floats, answer: Floats, method: str) -> Floats:
    numbers = np.asarray(answer, given.dtype)
    if numbers.shape not in ((), given.shape) or not np.isfinite(numbers).all():
        raise TrainingError(
            f"{method} gave {answer!r:.80}. Give one finite number, or an array of the shape "
            f"{given.shape} that it was given, with the options along the last axis."
        )
    return numbers if numbers.shape else np.full_like(given, numbers)
