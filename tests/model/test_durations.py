import numpy as np
import pytest
from scipy import integrate, stats

import sojourn
from sojourn.model.durations import Durations

LAWS = [
    (sojourn.exponential(mean=2), stats.expon(scale=2)),
    (sojourn.erlang(k=3, mean=2), stats.erlang(3, scale=2 / 3)),
    (sojourn.gamma(shape=0.4, scale=5), stats.gamma(0.4, scale=5)),
    (sojourn.uniform(low=1, high=4), stats.uniform(1, 3)),
    (sojourn.weibull(shape=0.6, scale=3), stats.weibull_min(0.6, scale=3)),
    (sojourn.weibull(shape=9, scale=1000), stats.weibull_min(9, scale=1000)),
    (sojourn.lognormal(mu=2, sigma=1.5), stats.lognorm(1.5, scale=np.exp(2))),
    (sojourn.uniform(low=1, high=2), stats.Uniform(a=1, b=2)),
]


@pytest.mark.parametrize("rate", [0, 1e-13, 1e-3, 0.7, 50])
def test_each_family_agrees_with_scipys_own(rate):
    ours, theirs = (Durations.of(side).discount(rate) for side in zip(*LAWS, strict=True))
    assert ours[1] == pytest.approx(theirs[1], rel=1e-9)
    assert ours[0] == pytest.approx(theirs[0], rel=1e-9, abs=1e-14)
    assert ours[0] + rate * ours[1] == pytest.approx(1, rel=1e-12)


def test_a_kinked_density_against_quadrature():
    law = stats.triang(0.3, loc=1, scale=4)
    expected = integrate.quad(lambda t: np.exp(-0.2 * t) * law.pdf(t), 1, 5, points=[2.2])[0]
    assert Durations.of([law]).discount(0.2)[0] == pytest.approx(expected, rel=1e-10)


def test_discrete_laws_against_their_generating_functions():
    listed = stats.rv_discrete(values=([0.5, 4], [0.25, 0.75]))()
    phi, _ = Durations.of([stats.poisson(3), listed]).discount(0.1)
    assert phi == pytest.approx([np.exp(3 * np.expm1(-0.1)), np.exp([-0.05, -0.4]) @ [0.25, 0.75]])


@pytest.mark.parametrize(
    "duration", [-1, np.nan, "soon", stats.norm(5), stats.pareto(0.5), stats.gamma]
)
def test_what_is_not_a_duration_is_refused(duration):
    with pytest.raises(sojourn.InputError, match="duration"):
        Durations.of([duration])
