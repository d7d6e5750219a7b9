"""An option, by the labels of states and actions, so that it carries over to another goal or reward."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sojourn.core.labels import label


@dataclass(frozen=True, repr=False)
class Option:
    """A way of acting for a while.

    Args:
        name: What tables and figures call it.
        policy: Its action in each state. It may start in those states, and ends in any other.
        termination: The chance that it ends on arriving in a state of its policy; 0 if left out.
    """

    name: str
    policy: Mapping[Any, Any]
    termination: Mapping[Any, float] = field(default_factory=dict)

    def by_label(self) -> "Option":
        return Option(
            self.name,
            {label(state): label(action) for state, action in self.policy.items()},
            {label(state): float(chance) for state, chance in self.termination.items()},
        )

    def __repr__(self) -> str:
        return f"<Option {self.name!r} in {len(self.policy):,} states>"
