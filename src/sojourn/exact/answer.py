"""What every exact answer has, whether it is for ever or for a horizon."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from sojourn.core.criterion import Criterion, Objective
from sojourn.core.labels import json_action, label, parts_of
from sojourn.core.storage import plain
from sojourn.model.actions import Mixture
from sojourn.model.smdp import SMDP
from sojourn.results.origin import Origin
from sojourn.results.record import Json, JsonAction
from sojourn.results.solution import SolutionRecord
from sojourn.results.what_if import WhatIf

if TYPE_CHECKING:
    import pandas as pd

_MOST_ACTIONS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Answer(ABC):
    """A policy with its worth. Amounts are costs or rewards, as the model's are.

    Attributes:
        model: The model that was solved.
        criterion: How its costs were added up.
        error_bound: The most by which any gain (under the average) or value (otherwise) can be wrong.
        notes: What you should know of the model or the answer.
        method: In words, the algorithm that produced the answer.
        iterations: The policy-improvement steps that it made on the whole model.
        practice: If one was given, the policy to set beside this, with its own worth.
        vary: If an argument was varied, the `points` for its values and the policy's `switches`.
    """

    model: SMDP
    criterion: Criterion
    error_bound: float
    notes: tuple[str, ...]
    method: str
    iterations: int
    _: KW_ONLY
    practice: "Answer | None" = None
    vary: WhatIf | None = None
    _origin: Origin | None = None
    _find_optimum: "Callable[[], Answer | None] | None" = None
    """Where this is not the best policy itself."""

    @property
    @abstractmethod
    def score(self) -> float: ...

    @cached_property
    @abstractmethod
    def measures(self) -> dict[str, float]: ...

    @cached_property
    @abstractmethod
    def by_action(self) -> dict[Hashable, float] | None: ...

    @cached_property
    @abstractmethod
    def policy(self) -> "pd.Series": ...

    @abstractmethod
    def actions_by_state(self) -> dict[Hashable, object]:
        """What it does in each state that is not terminal: an action, a draw, or `Timed` actions."""

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame": ...

    @abstractmethod
    def to_dict(self) -> Json: ...

    def tables(self) -> "dict[str, pd.DataFrame]":
        """What `save` writes as CSV files, by their names."""
        return {"policy": self.to_frame().reset_index()}

    def asked_as(
        self, origin: Origin, find_optimum: "Callable[[], Answer | None] | None" = None
    ) -> Self:
        """A copy that knows what to say of its origin, and how to find the policy to set it beside."""
        return replace(self, _origin=origin, _find_optimum=find_optimum)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write what `--out` does, into a new folder."""
        from sojourn.report.solution_folder import save_solution

        return save_solution(self, folder)

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the HTML page, by default as report.html, and return its path."""
        from sojourn.report.solution_folder import report_solution

        return report_solution(self, path)

    @property
    def objective(self) -> Objective:
        """Whether amounts are costs or rewards."""
        return self.model.objective

    @property
    def saving(self) -> float | None:
        """How much better its score is than that of the `practice`."""
        return self.practice.loss_against(self) if self.practice else None

    def loss_against(self, other: "Answer") -> float:
        """How much worse its score is than the other's. It is 0 if their errors could explain that."""
        loss = self.model.sign * (self.score - other.score)
        return 0.0 if abs(loss) <= self.error_bound + other.error_bound else loss

    @cached_property
    def record(self) -> SolutionRecord:
        """All that `--json` prints. For a policy that was given, this also finds the best one."""
        origin = self._origin or Origin(time_unit=self.model.time_unit)
        answer = self.to_dict() | self._details()
        answer.update(start=self.model.start_in_words, vary=self.vary)
        if self.by_action is not None and len(self.by_action) <= _MOST_ACTIONS:
            answer["by_action"] = {label(action): part for action, part in self.by_action.items()}
        if best := self._find_optimum and self._find_optimum():
            answer |= plain(
                {"optimal_score": best.score, "loss": max(self.loss_against(best), 0.0)}
            )
        return SolutionRecord(**vars(origin), **answer, state_parts=parts_of(self.model.states))

    def _details(self) -> Json:
        """The keys of the `record` that take further work."""
        return {}

    def _common_keys(self) -> Json:
        keys: Json = {"measures": self.measures} if self.measures else {}
        if self.practice:
            measures = {name: self.practice.measures.get(name, 0.0) for name in self.measures}
            keys["practice"] = {
                "score": self.practice.score,
                "measures": measures,
                "saving": self.saving,
            }
        if self.vary:
            keys["vary"] = asdict(self.vary)
        return plain(keys) | {
            "criterion": self.criterion.name,
            "discount_rate": self.criterion.rate,
            "objective": self.objective,
            "error_bound": self.error_bound,
            "notes": list(self.notes),
            "method": self.method,
            "iterations": self.iterations,
            "score": plain(self.score),
        }

    def _in_json(self, state: int, action: Hashable) -> JsonAction:
        if isinstance(action, Mixture):
            return {label(each): probability for each, probability in action.items()}
        return json_action(action, continuous=state in self.model.boxes)

    @cached_property
    def _index(self) -> "pd.Index":
        from sojourn.exact.by_state import index_of

        return index_of(self.model.states)

    def _by_state(self, name: str, column: np.ndarray) -> "pd.Series":
        from sojourn.exact.by_state import ByState

        return ByState(column, self._index, column.dtype, name)

    def _as_policy(self, actions: np.ndarray) -> "pd.Series":
        from sojourn.exact.by_state import ByState

        policy = self._by_state("action", actions)
        return policy if self.model.terminal.any() else ByState(policy.infer_objects())


def objects(items: Sequence[Hashable]) -> np.ndarray:
    return np.fromiter(items, object, len(items))
