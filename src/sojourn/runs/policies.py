"""From a stored policy to one that acts."""

from typing import Any

from sojourn.envs.simulation import Policy
from sojourn.envs.table_policy import OptionPolicy, TablePolicy
from sojourn.extras import require
from sojourn.learning import State


def policy_of(stored: State, network: Any = None) -> Policy:
    if stored["kind"] in ("table", "options"):
        return OptionPolicy(stored) if stored["kind"] == "options" else TablePolicy(stored)
    require("deep", "This policy")
    from sojourn.deep.policy import NetworkPolicy

    return NetworkPolicy(stored, network)
