"""The names under which costs and rewards are given, in tables, arrays and functions alike."""

from collections.abc import Collection

import numpy as np

from sojourn.core.arrays import Bools, Floats
from sojourn.core.criterion import Objective
from sojourn.core.errors import InputError
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.sheet import Sheet

AMOUNTS: dict[Objective, tuple[str, str, str]] = {
    "cost": ("cost", "cost_rate", "end_cost"),
    "reward": ("reward", "reward_rate", "end_reward"),
}
"""Paid at the start of a stay, per unit of its time, and at its end."""


def objective_of(given: Collection[str], source: str) -> Objective:
    """Whether the amounts with these names are minimised or maximised."""
    costs, rewards = ([name for name in names if name in given] for names in AMOUNTS.values())
    if costs and rewards:
        raise InputError(
            f"{source} has both {costs[0]} and {rewards[0]}. Use costs alone or rewards alone: "
            "a reward is a negative cost."
        )
    return "reward" if rewards else "cost"


def read_costs(
    sheet: Sheet, numbers: NumberReader, objective: Objective, needed: Bools | bool = True
) -> list[Floats]:
    """The columns cost, cost_rate and end_cost, with rewards negated.

    An empty cell means 0, but each `needed` row must fill at least one of the three.
    """
    given = {name: numbers.column(name) for name in AMOUNTS[objective] if name in sheet}
    if not given:
        others = ", ".join(repr(column.heading) for column in sheet.others)
        raise InputError(
            f"{sheet.source} has no cost or reward column{f', only {others}' if others else ''}. "
            f"Name one of: {', '.join((*AMOUNTS['cost'], *AMOUNTS['reward']))}."
        )
    if (all_empty := np.isnan(list(given.values())).all(axis=0) & needed).any():
        raise InputError(
            f"{sheet.where(all_empty.argmax())}: {' and '.join(given)} left empty, which may mean "
            "nothing or unknown. Write 0 if there is none."
        )
    sign = 1.0 if objective == "cost" else -1.0
    zeros = np.zeros(len(sheet))
    return [sign * np.nan_to_num(given.get(name, zeros)) for name in AMOUNTS[objective]]
