"""From a stored policy to one that acts."""

from sojourn.envs.simulation import Policy
from sojourn.envs.table_policy import OptionPolicy, TablePolicy
from sojourn.learning import State


def policy_of(stored: State) -> Policy:
    return OptionPolicy(stored) if stored["kind"] == "options" else TablePolicy(stored)
