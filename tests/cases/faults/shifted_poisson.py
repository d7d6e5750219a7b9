"""A job takes 1.3 days plus a Poisson number of days, and costs 1 when it starts."""

from scipy import stats

from sojourn import SMDP, Outcome


def model():
    job = Outcome("shop", duration=stats.poisson(3, loc=1.3), cost=1)
    return SMDP.from_function(lambda state, action: [job], actions=["work"], start=["shop"])
