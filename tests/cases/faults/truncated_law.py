"""A repair that takes a normal time, cut off at 0. One state, one action."""

from scipy import stats

from sojourn import SMDP, Outcome


def model():
    repair = stats.truncate(stats.Normal(mu=5, sigma=2), lb=0)
    return SMDP.from_function(
        lambda state, action: [Outcome("shop", duration=repair, cost=10)],
        actions=["repair"],
        start=["shop"],
    )
