"""The one reader of policies: from anything that a user may give, to a Policy."""

from collections.abc import Callable, Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import pandas as pd

from sojourn.core.errors import InputError
from sojourn.core.reading import AS_IT_IS, Reading
from sojourn.exact.answer import Answer
from sojourn.model.smdp import SMDP
from sojourn.policies.policy import Policy
from sojourn.policies.rule import NEEDS_A_FUNCTION, FileRule, FunctionRule, MappingRule
from sojourn.policies.sheet import actions_in_frame
from sojourn.spaces.description import Action, Info, Observation
from sojourn.usercode.scripts import attribute_named, file_of


@runtime_checkable
class Acting(Protocol):
    """An object that acts as a Policy does, without being one."""

    def reset(self, seed: int | None = None) -> None: ...

    def act(self, observation: Observation, info: Info | None = None) -> Action: ...


PolicyLike: TypeAlias = (
    "Acting | Answer | Mapping[Any, Any] | Callable[[Any], Any] | Collection[Any] | PathLike[str]"
)


def as_policy(given: PolicyLike, model: SMDP | None, reading: Reading = AS_IT_IS) -> Policy:
    """`model` is needed only for a sequence of actions, which follows the order of its states."""
    match given:
        case Policy():
            return given
        case Answer():
            return MappingRule(given.actions_by_state())
        case str() | PathLike() if file_of(str(given))[1]:
            return as_policy(attribute_named(str(given)), model, reading)
        case str() | PathLike():
            return FileRule(Path(given), reading)
        case pd.DataFrame():
            return MappingRule(actions_in_frame(given))
        case Mapping() | pd.Series():
            return MappingRule(given)
        case Acting():
            return _Adopted(given)
    if callable(given):
        return FunctionRule(given)
    if model is None:
        raise InputError(NEEDS_A_FUNCTION)
    if isinstance(given, Collection) and len(given) == len(model.states):
        return MappingRule(dict(zip(model.states, given, strict=True)))
    raise InputError(
        "A policy is a run, a solution, a mapping or function from states to actions, the path of "
        f"a table, or a sequence of {len(model.states)} actions."
    )


class _Adopted(Policy):
    def __init__(self, acting: Acting) -> None:
        self.acting = acting

    def reset(self, seed: int | None = None) -> None:
        self.acting.reset(seed)

    def act(self, observation: Observation, info: Info | None = None) -> Action:
        return self.acting.act(observation, info)
