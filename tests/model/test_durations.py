import numpy as np
import pytest
from scipy import integrate, special, stats

import sojourn
from sojourn.model.durations import Durations, draw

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


@pytest.mark.parametrize("shift", [0.1, 1.3, 7.7])
@pytest.mark.parametrize("rate", [1e-9, 0.1])
def test_a_shifted_discrete_law_keeps_its_mass(shift, rate):
    less_one = np.expm1(-rate)
    log_generating = [
        (stats.poisson(3, loc=shift), 3 * less_one),
        (stats.poisson(mu=3000, loc=shift), 3000 * less_one),
        (stats.binom(10, 0.3, shift), 10 * np.log1p(0.3 * less_one)),
        (stats.geom(0.01, shift), -rate - np.log1p(-99 * less_one)),
    ]
    for law, expected in log_generating:
        _, time = Durations.of([law]).discount(rate)
        assert time[0] == pytest.approx(-np.expm1(expected - rate * shift) / rate, rel=1e-10)


def test_laws_whose_parameters_print_alike_stay_apart():
    laws = [stats.expon(scale=np.array(1 + k * 1e-9)) for k in (1, 2)]
    assert Durations.of(laws).discount(0)[1] == pytest.approx([1 + 1e-9, 1 + 2e-9], abs=1e-15)


NORMAL, GOMPERTZ = stats.Normal, stats.make_distribution(stats.gompertz)
TRANSFORMED = {
    "normal": (stats.truncate(NORMAL(mu=5, sigma=2), lb=0), stats.norm(5, 2), 0, 40),
    "narrow": (stats.truncate(NORMAL(mu=1e3, sigma=1), lb=0), stats.norm(1e3), 980, 1020),
    "tail": (stats.truncate(NORMAL(), lb=12), stats.norm(), 12, 20),
    "gompertz": (stats.truncate(GOMPERTZ(c=0.01) * 10, ub=30), stats.gompertz(0.01, 0, 10), 0, 30),
    "exp": (stats.exp(NORMAL(mu=1, sigma=0.3)), stats.lognorm(0.3, scale=np.e), 0, 50),
    "shifted": (GOMPERTZ(c=2) * 3 + 1, stats.gompertz(2, 1, 3), 1, 20),
}


@pytest.mark.parametrize("name", TRANSFORMED)
def test_truncated_and_transformed_laws_against_quadrature(name):
    law, whole, low, high = TRANSFORMED[name]

    def mean_of(function):
        weighted, mass = (
            integrate.quad(lambda t, f=f: f(t) * whole.pdf(t), low, high, epsabs=0, epsrel=1e-12)[0]
            for f in (function, np.ones_like)
        )
        return weighted / mass

    durations = Durations.of([law])
    assert durations.discount(0)[1][0] == pytest.approx(mean_of(lambda t: t), rel=1e-10)
    phi, time = np.ravel(durations.discount(0.01))
    assert phi == pytest.approx(mean_of(lambda t: np.exp(-0.01 * t)), rel=1e-10)
    assert phi + 0.01 * time == pytest.approx(1, rel=1e-12)
    rng = np.random.default_rng(0)
    drawn = np.mean([draw(law, rng) for _ in range(100)])
    assert drawn == pytest.approx(mean_of(lambda t: t), rel=0.15)


def test_a_histogram_against_its_bins():
    counts, edges = np.histogram(np.random.default_rng(0).gamma(2, size=999), 60)
    law = stats.rv_histogram((counts, edges), density=False)
    by_bin = -np.diff(np.exp(-0.4 * edges)) / (0.4 * np.diff(edges))
    assert Durations.of([law]).discount(0.4)[0][0] == pytest.approx(
        by_bin @ counts / 999, rel=1e-11
    )


def test_a_truncated_law_without_a_mean_is_refused():
    with pytest.raises(sojourn.InputError, match="finite mean"):
        Durations.of([stats.truncate(stats.make_distribution(stats.pareto)(b=0.5), lb=3)])


class SlowGeometric(stats.rv_discrete):
    def _pmf(self, k):
        return 0.001 * 0.999**k


@pytest.mark.parametrize(
    ("law", "mean"),
    [
        (SlowGeometric(a=0, name="slow"), 999),
        (stats.truncexpon(1e-8, scale=1e8), 0.5 - 1e-8 / 12),
        (stats.truncweibull_min(2, 7, np.inf), 7 + special.erfcx(7) * np.sqrt(np.pi) / 2),
        (stats.truncweibull_min(2, 0, 1e-7, scale=3e7), 2),
    ],
    ids=["long sum", "cut early", "cut late", "sliver"],
)
def test_means_that_scipy_gets_wrong(law, mean):
    assert Durations.of([law]).discount(0)[1][0] == pytest.approx(mean, rel=1e-10)


@pytest.mark.parametrize(("mean", "deviation"), [(100, 30), (7, 0.3), (5, 2.3), (1.9, 0.7)])
def test_a_normal_law_cut_at_0_whichever_way_its_end_rounds(mean, deviation):
    low = -mean / deviation
    whole, sliver = (stats.truncnorm(low, high, mean, deviation) for high in (np.inf, low + 1e-7))
    _, times = Durations.of([whole, sliver]).discount(1e-12)
    assert times[0] == pytest.approx(mean + deviation * stats.norm.pdf(low) / stats.norm.sf(low))
    assert times[1] == pytest.approx(deviation * 5e-8, rel=1e-4)


def test_a_shifted_law_can_be_drawn_after_a_shifted_truncated_one():
    # SciPy puts the first law's `lb` on the class that the two share.
    truncated, plain = stats.truncate(NORMAL(), lb=12) + 1, GOMPERTZ(c=2) + 1
    rng = np.random.default_rng(0)
    assert 13 < draw(truncated, rng) < 14
    assert 1 < draw(plain, rng) < 4
