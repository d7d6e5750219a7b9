"""A model restricted to a policy, so that each state has only the policy's action."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sojourn.core.arrays import Floats, Ints, offsets, owners
from sojourn.core.errors import InputError
from sojourn.core.labels import label, plain_number
from sojourn.model.actions import Box, Mixture, Timed
from sojourn.model.rows import ROUNDING, Rows
from sojourn.model.smdp import SMDP, Draws


def following(model: SMDP, given: Mapping[int, Any], source: str = "The policy") -> SMDP:
    """The model with only the action that is `given` for each state's index.

    A state without a choice may be left out. Where `{action: probability}` is given, the state's one
    action is that mixture.
    """
    choices = _Choices(model, source)
    chosen: list[Hashable] = []
    for i in np.flatnonzero(np.diff(model.first_row)).tolist():
        if i not in given:
            chosen.append(choices.add_only_action(i))
        elif isinstance(given[i], Timed):
            raise Timed.needs_a_horizon(source)
        elif isinstance(given[i], Mapping):
            chosen.append(choices.add_mixture(i, given[i]))
        else:
            chosen.append(choices.add(i, given[i]))
    if len(choices.actions) == len(chosen):
        return model.taking_actions(chosen) if model.boxes else model.taking(np.array(choices.rows))
    return drawing(model, choices.draws(), chosen)


def following_in_time(model: SMDP, given: Mapping[int, object], source: str) -> tuple[SMDP, Floats]:
    """The model with a row for each action that is `given`, and the time from which each is taken."""
    choices, starts = _Choices(model, source), []
    for i in np.flatnonzero(np.diff(model.first_row)).tolist():
        if i not in given:
            choices.add_only_action(i)
            starts.append(0.0)
            continue
        own = given[i]
        actions = own.actions if isinstance(own, Timed) else {0.0: own}
        if min(actions) != 0:
            raise InputError(
                f"{source}: state {label(model.states[i])!r} needs an action from time 0."
            )
        for start in sorted(actions):
            if isinstance(actions[start], Mapping):
                raise InputError(
                    f"{source} cannot both draw its actions and change them with time."
                )
            choices.add(i, actions[start])
            starts.append(start)
    taken = choices.draws()
    first_row = offsets(np.bincount(taken.states, minlength=len(model.states)))
    restricted = model.with_one_action(taken.rows, taken.actions, taken.codes)
    return replace(restricted, first_row=first_row), np.array(starts)


def actions_of_stays(model: SMDP) -> tuple[Sequence[Hashable], Ints]:
    """The actions, and the index of the one that each of the model's stays follows."""
    if draws := model.draws:
        return draws.actions, draws.codes[owners(draws.rows.first)]
    rows, codes = model.rows, model.row_action
    return model.actions, codes if rows.stay_per_row else codes[owners(rows.first)]


def drawing(model: SMDP, draws: Draws, chosen: Sequence[Hashable]) -> SMDP:
    """The model with one row for each state: the outcomes of all its draws, which `chosen` names."""
    rows = draws.rows
    _, first_action = np.unique(draws.states, return_index=True)
    mixed = Rows(
        rows.first[np.append(first_action, len(rows))],
        rows.target,
        rows.probability * np.repeat(draws.shares, np.diff(rows.first)),
        rows.outcome_stays(),
    )
    return replace(model.with_one_action(mixed, chosen, np.arange(len(chosen))), draws=draws)


def shares_of(given: Mapping[Hashable, Any], where: str) -> dict[Hashable, float]:
    """The probabilities of `{action: probability}` that are above 0, checked and rescaled."""
    try:
        shares = {action: float(share) for action, share in given.items()}
    except (TypeError, ValueError):
        shares = {}
    total = sum(shares.values())
    if not (abs(total - 1) <= ROUNDING and min(shares.values()) >= 0):
        raise InputError(f"{where} has {given!r:.200}. Give probabilities that sum to 1.")
    return {action: share / total for action, share in shares.items() if share}


def point_in(box: Box, action: Any, source: str, state: Hashable) -> Hashable:
    box = box.declared
    if isinstance(action, str) and len(box.low) > 1:
        action = action.strip("()[]").split(",")
    if action not in box:
        raise InputError(
            f"{source}: the action {action!r} of state {label(state)!r} is not in {box}."
        )
    return box.action(np.array(action, float))


class _Choices:
    """Every action that a policy may take, in the model's own terms and in order of the states."""

    def __init__(self, model: SMDP, source: str) -> None:
        self.model, self.source = model, source
        self._first_row, self._codes = model.first_row.tolist(), model.row_action.tolist()
        self._labels = [label(action) for action in model.actions]
        self.states: list[int] = []
        self.actions: list[Hashable] = []
        self.shares: list[float] = []
        self.rows: list[int] = []

    def add(self, i: int, action: Any, share: float = 1.0) -> Hashable:
        if i in self.model.boxes:
            action = point_in(self.model.boxes[i], action, self.source, self.model.states[i])
        else:
            self.rows.append(self._row_of(i, action))
            action = self.model.actions[self._codes[self.rows[-1]]]
        self.states.append(i)
        self.actions.append(action)
        self.shares.append(share)
        return action

    def add_only_action(self, i: int) -> Hashable:
        if self._first_row[i + 1] - self._first_row[i] > 1:
            raise InputError(f"{self.source} gives no action for state {self._name(i)}.")
        return self.add(i, self.model.actions[self._codes[self._first_row[i]]])

    def add_mixture(self, i: int, given: Mapping[Hashable, Any]) -> Hashable:
        mixture = Mixture()
        for named, share in shares_of(given, f"{self.source}: state {self._name(i)}").items():
            action = self.add(i, named, share)
            mixture[action] = mixture.get(action, 0.0) + share
        return mixture if len(mixture) > 1 else action

    def draws(self) -> Draws:
        model = self.model
        if model.boxes:
            rows = model.rows_at(self.states, self.actions)
        else:
            rows = model.rows.take(np.array(self.rows))
        index: dict[Hashable, int] = {}
        codes = np.array([index.setdefault(action, len(index)) for action in self.actions])
        return Draws(rows, np.array(self.states), np.array(self.shares), codes, list(index))

    def _row_of(self, i: int, action: Any) -> int:
        own, text = range(self._first_row[i], self._first_row[i + 1]), label(action)
        for row in own:
            code = self._codes[row]
            if self._labels[code] == text or self.model.actions[code] == action:
                return row
        names = [self._labels[self._codes[row]] for row in own]
        numbers = list(map(plain_number, names))
        if numbers.count(plain_number(text)) == 1:
            return own[numbers.index(plain_number(text))]
        raise InputError(
            f"{self.source}: state {self._name(i)} has no action {text!r}. "
            f"Its actions are: {', '.join(names[:20])}."
        )

    def _name(self, i: int) -> str:
        return repr(label(self.model.states[i]))
