"""The names under which costs and rewards are given, in tables, arrays and functions alike."""

from collections.abc import Collection

from sojourn.errors import InputError
from sojourn.model.smdp import Objective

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
