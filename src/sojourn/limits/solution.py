"""The result of `solve` with limits."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sojourn.core.storage import plain
from sojourn.exact.answer import Answer
from sojourn.exact.solution import Solution
from sojourn.limits.limit import Limit
from sojourn.results.record import Json

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class LimitedSolution(Solution):
    """The best policy within limits on its measures. `error_bound` also covers its distance from the best.

    Attributes:
        prices: For each limit, how much better the score gets for each unit by which it is loosened.
        unmixed: The best policy found that meets the limits and draws no action, if any was.
        lottery: Usually empty. Else only one draw among these policies, made once at the start, is best,
            and each comes with its chance.
    """

    prices: dict[str, float] | None = None
    unmixed: Solution | None = None
    lottery: Sequence[tuple[float, Solution]] = ()
    _limits: Sequence[Limit] = ()

    def broken_by(self, other: Answer) -> list[str]:
        """The limits that another policy of this model breaks, each with its value."""
        measures = dict.fromkeys(self.measures, 0.0) | other.measures
        broken = (each for each in self._limits if each.is_broken_by(measures))
        return [f"{each.subject} is {each.value(measures):.5g}" for each in broken]

    def to_dict(self) -> Json:
        prices = self.prices or {}
        limits = [
            {"limit": str(each), "value": each.value(self.measures), "price": prices[str(each)]}
            for each in self._limits
        ]
        lottery = [{"probability": chance} | _briefly(each) for chance, each in self.lottery]
        return super().to_dict() | {
            "limits": plain(limits),
            "unmixed": self.unmixed and _briefly(self.unmixed),
            "lottery": lottery or None,
        }


class LotterySolution(LimitedSolution):
    """Its `policy` shows the chances of the draw, which is not repeated at each visit."""

    @cached_property
    def time_shares(self) -> "pd.Series":
        return sum(chance * each.time_shares for chance, each in self.lottery)

    @cached_property
    def measures(self) -> dict[str, float]:
        return {
            name: sum(chance * each.measures[name] for chance, each in self.lottery)
            for name in self.model.measures
        }

    @cached_property
    def by_action(self) -> dict[Hashable, float]:
        split: dict[Hashable, float] = {}
        for chance, each in self.lottery:
            for action, amount in (each.by_action or {}).items():
                split[action] = split.get(action, 0.0) + chance * amount
        return split


def _briefly(solution: Solution) -> Json:
    answer = solution.to_dict()
    return {key: answer[key] for key in ("score", "measures", "policy")}
