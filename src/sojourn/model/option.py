"""An option, by the labels of states and actions, so that it carries over to another goal or reward."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from sojourn.core.errors import InputError
from sojourn.core.labels import label


@dataclass(frozen=True, repr=False)
class Option:
    """A way of acting for a while.

    Each part is a table by state, or a function of the observation. On a model or a map, a function gets
    the state as the model names it, such as (row, column).

    Args:
        name: What tables and figures call it.
        policy: Its action. It ends wherever it has none: outside the table, or where the function gives None.
        termination: The chance that it ends on arriving, or True or False; 0 if left out.
        initiation: The states where it may start, or a function that says whether. By default it may
            wherever it has an action.
    """

    name: str
    policy: Mapping[Any, Any] | Callable[[Any], Any]
    termination: Mapping[Any, float] | Callable[[Any], float] = field(default_factory=dict)
    initiation: Collection[Any] | Callable[[Any], bool] | None = None

    def __post_init__(self) -> None:
        for part in ("policy", "termination"):
            if not (isinstance(given := getattr(self, part), Mapping) or callable(given)):
                raise InputError(
                    f"The {part} of the option {self.name!r} is {given!r:.60}. Give a dict by state, "
                    "or a function of the observation."
                )

    @property
    def is_code(self) -> bool:
        return any(map(callable, (self.policy, self.termination, self.initiation)))

    @property
    def table(self) -> Mapping[Any, Any]:
        """The `policy` of an option that is not code."""
        assert isinstance(self.policy, Mapping)
        return self.policy

    def by_label(self) -> "Option":
        """With each table's states and actions as text."""
        policy, termination, initiation = self.policy, self.termination, self.initiation
        if not callable(policy):
            policy = {label(state): label(action) for state, action in policy.items()}
        if not callable(termination):
            termination = {label(state): float(chance) for state, chance in termination.items()}
        if not (initiation is None or callable(initiation)):
            initiation = dict.fromkeys(map(label, initiation), True)
        return Option(self.name, policy, termination, initiation)

    # These three are for an option that is `by_label`. `name` is the state's label.

    def action(self, state: object, name: str = "") -> Any:
        return self.policy(state) if callable(self.policy) else self.policy.get(name)

    def ending(self, state: object, name: str = "") -> float:
        given = self.termination
        chance = given(state) if callable(given) else given.get(name, 0.0)
        try:
            if 0 <= chance <= 1:
                return float(chance)
        except (TypeError, ValueError):
            pass
        raise InputError(
            f"The option {self.name!r}, in state {name or state!r:.80}, ends with the chance "
            f"{chance!r:.60}; it must be from 0 to 1."
        )

    def may_start(self, state: object, name: str = "") -> bool:
        given = self.initiation
        return given is None or bool(given(state) if callable(given) else name in given)

    def __repr__(self) -> str:
        where = "" if callable(self.policy) else f" in {len(self.policy):,} states"
        return f"<Option {self.name!r}{where}>"
