"""The mathematics of `replacement`, against SciPy's laws, closed forms and quadrature."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

import sojourn
from sojourn.records.lives.exposure import Exposure, finest_exposure
from sojourn.records.lives.kaplan_meier import KaplanMeier
from sojourn.records.lives.laws import LogLogistic, Weibull
from sojourn.records.lives.likelihood import fit_law
from sojourn.records.lives.lives import Ending, Lives
from sojourn.records.lives.wear import rises_late, rises_overall

IN_SCIPY = {
    "exponential": lambda mean: stats.expon(scale=mean),
    "weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "lognormal": lambda mu, sigma: stats.lognorm(sigma, scale=math.exp(mu)),
    "gompertz": lambda hazard, growth: stats.gompertz(hazard / growth, scale=1 / growth),
}
TRUE = {
    "exponential": (40,),
    "weibull": (2.5, 40),
    "gamma": (4, 10),
    "lognormal": (3.5, 0.45),
    "gompertz": (0.004, 0.07),
}


def table(law, count, seed=0, *, late=False):
    rng = np.random.default_rng(seed)
    life, entry = law.rvs(count, rng), late * np.maximum(rng.uniform(-10, 30, count), 0)
    end = entry + rng.uniform(0, 80, count)
    columns = {"age": np.minimum(life, end), "failed": life <= end, "entry_age": entry}
    return pd.DataFrame(columns)[life > entry]


def lives_of(frame):
    ending = np.where(frame["failed"], Ending.FAILED, Ending.RUNNING)
    return Lives(frame["entry_age"].to_numpy(), frame["age"].to_numpy(), ending)


def advise(frame, **keywords):
    return sojourn.replacement(frame, **{"planned_cost": 1, "failure_cost": 6} | keywords)


def true_gain(law, age, rate=0.0):
    time = integrate.quad(lambda t: math.exp(-rate * t) * law.sf(t), 0, age)[0]
    failures = integrate.quad(lambda t: math.exp(-rate * t) * law.pdf(t), 0, age)[0]
    return (math.exp(-rate * age) * law.sf(age) + 6 * failures) / time


@pytest.mark.parametrize("name", TRUE)
def test_each_law_maximises_the_likelihood_with_late_entry(name):
    frame = table(IN_SCIPY[name](*TRUE[name]), 1500, late=True)

    def likelihood(parameters):
        law = IN_SCIPY[name](*parameters)
        ends = np.where(frame["failed"], law.logpdf(frame["age"]), law.logsf(frame["age"]))
        return ends.sum() - law.logsf(frame["entry_age"]).sum()

    result = advise(frame)
    assert result.law == name
    found = np.array(list(result.parameters.values()))
    fit = next(fit for fit in result.laws if fit.law == name)
    assert fit.log_likelihood == pytest.approx(likelihood(found), rel=1e-9)
    for step in 1e-4 * np.r_[np.eye(len(found)), -np.eye(len(found))]:
        assert likelihood(found * (1 + step)) < likelihood(found)


def test_the_log_logistic_fit_agrees_with_scipy():
    frame = table(stats.fisk(3, scale=40), 500)
    data = stats.CensoredData.right_censored(frame["age"], ~frame["failed"])
    shape, _, scale = stats.fisk.fit(data, floc=0)
    fitted = fit_law(LogLogistic, finest_exposure(lives_of(frame)), 30.0).law
    assert fitted.parameters() == pytest.approx({"shape": shape, "scale": scale}, rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_few_old_units_that_last_do_not_hide_strong_wear(seed):
    law, rng = stats.weibull_min(1.5, 30, 70), np.random.default_rng(seed)
    life, end = law.rvs(2000, rng), rng.uniform(0, 75, 2000)
    assert advise(pd.DataFrame({"age": np.minimum(life, end), "failed": life <= end})).age < 45


def test_the_fit_and_kaplan_meier_agree_with_scipy():
    frame = table(stats.weibull_min(2, scale=40), 300).round()
    frame = frame[frame["age"] > 0]
    data = stats.CensoredData.right_censored(frame["age"], ~frame["failed"])
    shape, _, scale = stats.weibull_min.fit(data, floc=0)
    result = advise(frame, law="Weibull")
    assert result.parameters == pytest.approx({"shape": shape, "scale": scale}, rel=1e-4)
    curve, expected = result.survival, stats.ecdf(data).sf
    assert curve.kaplan_meier == pytest.approx(expected.evaluate(curve.age))
    band = expected.confidence_interval(method="log-log")
    assert curve.low[50:120] == pytest.approx(band.low.evaluate(curve.age[50:120]), rel=1e-5)
    assert curve.high[50:120] == pytest.approx(band.high.evaluate(curve.age[50:120]), rel=1e-5)


def test_kaplan_meier_counts_a_life_only_after_its_entry():
    lives = Lives(np.array([0.0, 0, 2, 3]), np.array([2.0, 5, 4, 6]), np.array([0, 2, 0, 2]))
    survival = KaplanMeier.of(lives, lives.failed).survival(np.array([1.0, 2, 4]))
    assert survival == pytest.approx([1, 1 / 2, 1 / 2 * 2 / 3])


def test_summing_many_lives_by_band_loses_far_less_than_a_standard_error():
    lives = lives_of(table(stats.weibull_min(2.5, scale=40), 20_000, late=True))
    banded, exact = (fit_law(Weibull, finest_exposure(lives, n), 30.0) for n in (4500, 10**6))
    assert banded.law.parameters() == pytest.approx(exact.law.parameters(), rel=1e-5)


@pytest.mark.parametrize(
    ("name", "rate"), [("weibull", 0), ("weibull", 0.05), ("gamma", 0.01), ("gompertz", 0)]
)
def test_the_age_and_its_cost_agree_with_quadrature(name, rate):
    result = advise(table(IN_SCIPY[name](*TRUE[name]), 400), law=name, discount_rate=rate)
    law = IN_SCIPY[name](**result.parameters)
    best = optimize.minimize_scalar(lambda age: true_gain(law, age, rate), bounds=(5, 60))
    assert result.age == pytest.approx(best.x, rel=1e-4)
    assert result.gain == pytest.approx(best.fun, rel=1e-7)
    assert result.run_to_failure_gain == pytest.approx(true_gain(law, 500, rate), rel=1e-6)
    assert result.value == (pytest.approx(best.fun / rate) if rate else None)
    curve = result.cost_curve
    assert curve.gain[20] == pytest.approx(true_gain(law, curve.age[20], rate), rel=1e-6)
    assert curve.low[20] < curve.gain[20] < curve.high[20]


@pytest.mark.parametrize("size", [1e-5, 1e7])
def test_the_unit_of_age_and_the_order_of_rows_change_nothing(size):
    frame = table(stats.weibull_min(2.5, scale=40), 300, late=True)
    scaled = frame.assign(age=frame["age"] * size, entry_age=frame["entry_age"] * size)[::-1]
    plain, other = advise(frame), advise(scaled)
    assert other.age == pytest.approx(plain.age * size, rel=1e-4)
    assert np.multiply(other.interval, size) == pytest.approx(plain.interval, rel=5e-3)


def test_rounded_ages_do_not_pass_for_a_misfit():
    law = stats.weibull_min(3, scale=40)
    frame = table(law, 4000)
    result = advise(frame.assign(age=(frame["age"] / 4).round() * 4))
    assert result.law == "weibull"
    assert result.parameters["shape"] == pytest.approx(3, rel=0.08)


@pytest.mark.parametrize("rounded", [np.ceil, np.floor, np.round])
def test_whole_years_show_no_wear_where_there_is_none(rounded):
    life = np.random.default_rng(0).exponential(15, 3000)
    result = advise(pd.DataFrame({"age": rounded(np.minimum(life, 12)), "failed": life < 12}))
    assert (result.law, result.age) == ("exponential", None)
    assert result.gain == pytest.approx(6 / 15, rel=0.06)


def test_a_constant_hazard_seldom_passes_for_wear():
    alarms = 0
    for seed in range(100):
        lives = lives_of(table(stats.expon(scale=60), 200, seed))
        bands = Exposure.of(lives, np.linspace(0, lives.oldest, 100))
        alarms += rises_overall(bands) or rises_late(bands)
    assert 1 <= alarms <= 10
