"""What `solve` asks of a model. It may ask the same of several."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sojourn.core.criterion import Terms
from sojourn.core.reading import Reading
from sojourn.exact.answer import Answer
from sojourn.exact.solver import TOLERANCE, pose_model, solve_posed
from sojourn.limits.limit import Limit
from sojourn.model.smdp import SMDP

if TYPE_CHECKING:
    from sojourn.policies.reader import PolicyLike
    from sojourn.training.run import Run


@dataclass(frozen=True)
class Question:
    """What only some questions need is imported late, so that a plain one starts quickly."""

    terms: Terms
    limits: list[Limit]
    horizon: float | str | None
    tolerance: float | None

    def best(self, model: SMDP) -> Answer:
        if self.horizon is not None:
            from sojourn.horizons.solver import pose_horizon, solve_for

            return solve_for(*pose_horizon(model, self.terms, self.horizon), self.tolerance)
        tolerance = TOLERANCE if self.tolerance is None else self.tolerance
        if self.limits:
            from sojourn.limits.solver import solve_within

            return solve_within(*pose_model(model, self.terms), self.limits, tolerance)
        return solve_posed(*pose_model(model, self.terms), tolerance)

    def worth(self, policy: "Run | PolicyLike", model: SMDP, reading: Reading) -> Answer:
        """Whether or not it meets the limits."""
        from sojourn.api.given_policy import priced
        from sojourn.horizons.solver import pose_horizon

        if self.horizon is None:
            return priced(policy, *pose_model(model, self.terms), None, self.tolerance, reading)
        posed = pose_horizon(model, self.terms, self.horizon)
        return priced(policy, *posed, self.tolerance, reading)
