"""From a stored policy to one that acts."""

from typing import Any

from sojourn.core.extras import require
from sojourn.core.storage import Checkpoint
from sojourn.policies.table import OptionPolicy, TablePolicy
from sojourn.simulation.estimate import Policy


def policy_of(stored: Checkpoint, network: Any = None) -> Policy:
    if stored["kind"] in ("table", "options"):
        return OptionPolicy(stored) if stored["kind"] == "options" else TablePolicy(stored)
    require("deep", "This policy")
    from sojourn.policies.network import NetworkPolicy

    return NetworkPolicy(stored, network)
