"""Forecasts, against the compound Poisson law and the exact value of a horizon."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sojourn
from sojourn import SMDP, Event, InputError, Outcome

SIZES = {1: 0.6, 3: 0.3, 10: 0.1}


def claims():
    def events(state, action):
        return [Event(0, 2 * p, cost=size, measures={"claims": 1}) for size, p in SIZES.items()]

    return SMDP.from_function(events, actions=["insure"], start=[0])


def test_quantiles_are_those_of_the_compound_poisson_law():
    chances = [np.exp(-20)]
    for total in range(1, 300):  # Panjer's recursion
        smaller = (size * p * chances[total - size] for size, p in SIZES.items() if size <= total)
        chances.append(20 / total * sum(smaller))
    ahead = sojourn.forecast(claims(), 10)
    for level, found in ahead.quantiles.items():
        assert abs(found - np.searchsorted(np.cumsum(chances), float(level))) <= 1
        assert (
            abs(ahead.measures["claims"]["quantiles"][level] - stats.poisson.ppf(float(level), 20))
            <= 1
        )
    drawn = np.bincount(ahead.samples["cost"].astype(int), minlength=300) / len(ahead.samples)
    assert np.abs(np.cumsum(drawn - chances)).max() < 1.63 / np.sqrt(len(ahead.samples))


LAWS = [
    0, 0.5, sojourn.exponential(mean=2), sojourn.erlang(k=3, mean=1), sojourn.uniform(low=1, high=2),
    sojourn.weibull(shape=0.8, scale=1), sojourn.lognormal(mu=0, sigma=1), stats.poisson(1),
    stats.triang(0.5, 0, 3),
]  # fmt: skip


def ring():
    """Each state has another law."""

    def outcomes(state, action):
        for jump, chance in ((1, 0.7), (action, 0.3)):
            yield Outcome(
                (state + jump) % len(LAWS), chance, duration=LAWS[state], reward=state % action,
                reward_rate=jump, end_reward=-state, measure_rates={"busy": state % 2},
            )  # fmt: skip

    return SMDP.from_function(outcomes, actions=[2, 4], start=[0, 3])


@pytest.mark.parametrize("rate", [0, 0.3])
@pytest.mark.parametrize("draws", [False, True])
def test_the_mean_is_the_exact_value(rate, draws):
    model, asked = ring(), {"horizon": 6, "discount_rate": rate}
    if draws:
        policy = dict.fromkeys(model.states, pd.Series({2: 0.25, 4: 0.75}))
        exact = sojourn.evaluate(model, policy, **asked)
    else:
        policy = exact = sojourn.solve(model, **asked)
    ahead = sojourn.forecast(model, policy=policy, runs=200_000, **asked)
    error = 4 * ahead.samples.sem()
    assert abs(ahead.mean - exact.score) < error["reward"] < 0.1
    assert abs(ahead.measures["busy"]["mean"] - exact.measures["busy"]) < error["measure:busy"]
    assert ahead.record.by_action["2"] == pytest.approx(exact.by_action[2], abs=0.1)


def test_many_short_stays_end_at_the_horizon_exactly():
    model = SMDP.from_function(
        lambda *_: Outcome(0, duration=0.1, cost=1, end_cost=1), actions=["tick"], start=[0]
    )
    ahead = sojourn.forecast(model, 100_000, runs=2)
    assert ahead.interval == (2_000_000, 2_000_000)


def test_a_seed_repeats_and_the_page_is_the_same_once_saved():
    first, again, other = (sojourn.forecast(claims(), 3, runs=500, seed=seed) for seed in (1, 1, 2))
    assert first.samples.equals(again.samples) and not first.samples.equals(other.samples)
    page = first.report("direct.html").read_text()
    assert "Nine times in ten" in page and sojourn.write_report(first.save("f")).read_text() == page
    assert len(pd.read_csv(Path("f/runs.csv"))) == 500


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"horizon": 1e12}, "fewer runs"),
        ({"runs": 1}, "from 2"),
        ({"start": "nowhere"}, "no state"),
    ],
)
def test_a_forecast_that_cannot_be_had_is_refused(keywords, words):
    with pytest.raises(InputError, match=words):
        sojourn.forecast(claims(), **{"horizon": 1} | keywords)
