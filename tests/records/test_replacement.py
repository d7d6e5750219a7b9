"""What `replacement` advises, against fleets whose truth is known."""

import dataclasses
import json
import math
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fleets
import sojourn

CASES = Path(__file__).parents[1] / "cases" / "records"
WEIBULL = fleets.Truth(np.exp(-(fleets.AGES**2.5)), 1000, 6000)
COSTS = {"planned_cost": 1000, "failure_cost": 6000}


def table(truth, units, due=math.inf, window=1500, seed=0):
    rng = np.random.default_rng(seed)
    return fleets.table_of_lives(truth, np.atleast_1d(due), False, units, window, rng)[0]()


def from_orders(truth, due, units=300, seed=0):
    rng = np.random.default_rng(seed)
    orders = fleets.work_orders(truth, np.atleast_1d(due), False, units, 1500, rng)[0]()
    return sojourn.replacement(orders, failure="CM", planned="PM", as_of=1500, time_unit="day")


def covers(interval, truth):
    return interval[0] <= truth <= interval[1]


@pytest.mark.parametrize(
    "case", json.loads((CASES / "replacement.json").read_text()), ids=lambda c: c["command"][12:22]
)
def test_cases(case, command):
    verb, name, *flags = shlex.split(case["command"])
    answer = command.json(verb, CASES / name, *flags)
    assert covers(answer["interval"], case["true_gain"])
    assert covers(case["age"], answer["age"]) if case["age"] else answer["age"] is None


def test_the_result_is_frozen_and_its_dict_is_plain_json():
    result = sojourn.replacement(table(WEIBULL, 200), **COSTS, discount_factor=0.999)
    plain = json.loads(json.dumps(dataclasses.asdict(result), allow_nan=False))
    assert result.to_dict().items() <= plain.items()
    assert result.value_interval == pytest.approx(np.divide(result.interval, -math.log(0.999)))
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.age = 1


def test_an_age_that_is_already_the_best_is_kept():
    result = from_orders(WEIBULL, WEIBULL.best_age)
    assert result.verdict == "keep the logged practice"
    assert result.age == pytest.approx(WEIBULL.best_age)
    assert result.logged_practice == "replace at 225 days"
    assert (result.saving, result.gain) == (0, result.logged_gain)


def test_a_fixed_age_shows_in_a_table_of_lives_too():
    frame = table(WEIBULL, 1500, due=230)
    result = sojourn.replacement(frame, **COSTS)
    assert (result.verdict, result.age, result.due) == ("keep the logged practice", 230, [])
    assert sojourn.replacement(frame, **COSTS, law="weibull").verdict == "replace"


@pytest.mark.parametrize("due", [[500.0], np.linspace(200, 800)], ids=["fixed", "varying"])
def test_the_saving_is_against_the_logged_practice(due):
    result = from_orders(WEIBULL, due, units=2000)
    assert result.verdict == "replace"
    assert result.logged_gain == pytest.approx(WEIBULL.gain(due), rel=0.04)
    assert covers(result.saving_interval, WEIBULL.gain(due) - WEIBULL.gain([result.age]))
    assert covers(result.age_interval, WEIBULL.best_age)


def test_planned_replacements_end_where_nothing_wears():
    result = from_orders(fleets.Truth(np.exp(-fleets.AGES), 1000, 6000), 300)
    assert (result.verdict, result.age) == ("run to failure", None)
    assert covers(result.interval, 6000 / fleets.DAYS)
    assert result.saving > 0


def test_a_planned_replacement_that_costs_too_much_is_never_advised():
    result = sojourn.replacement(table(WEIBULL, 300), planned_cost=7, failure_cost=6)
    assert result.age is None and "no less than a failure" in result.reason


def test_the_advice_does_not_follow_a_law_that_misfits():
    ages = fleets.AGES
    truth = fleets.Truth(0.2 * np.exp(-ages / 0.03) + 0.8 * np.exp(-(ages**5)), 1000, 6000)
    frame = table(truth, 1500)
    result = sojourn.replacement(frame, **COSTS)
    assert result.law == "spline"
    assert truth.gain([result.age]) < 1.01 * truth.best_gain
    assert covers(result.interval, truth.gain([result.age]))
    forced = sojourn.replacement(frame, **COSTS, law="weibull")
    assert truth.gain([forced.age or math.inf]) > 1.2 * truth.best_gain
    assert "does not fit" in forced.notes[0]


def test_an_age_beyond_the_data_is_limited_and_marked():
    frame = table(WEIBULL, 30_000, due=70, window=1e9)
    result = sojourn.replacement(frame, **COSTS)
    assert 70 < result.age <= 140.001
    assert any("beyond the data" in note for note in result.notes)
    assert result.age_interval[1] is None


def test_few_bills_widen_the_interval():
    rng = np.random.default_rng(0)
    orders = fleets.work_orders(WEIBULL, np.array([500.0]), False, 300, 1500, rng)[0]()
    sparse = orders.assign(cost=orders["cost"].where(orders.groupby("type").cumcount() < 3))
    many, few = (sojourn.replacement(x, failure="CM", planned="PM") for x in (orders, sparse))
    assert np.ptp(few.interval) / few.gain > 2 * np.ptp(many.interval) / many.gain


def test_each_group_is_answered_as_if_alone():
    parts = {"A": table(WEIBULL, 200), "B": table(WEIBULL, 4, seed=1)}
    parts["C"] = parts["A"].assign(age=parts["A"]["age"] * 3)
    frame = pd.concat(part.assign(Make=name) for name, part in parts.items())
    result = sojourn.replacement(frame, **COSTS, by="Make")
    alone = sojourn.replacement(parts["A"], **COSTS)
    assert (result.groups["A"].age, result.groups["A"].interval) == (alone.age, alone.interval)
    assert result.groups["C"].age == pytest.approx(3 * alone.age, rel=1e-4)
    assert (result.groups["B"].verdict, result.groups["B"].gain) == ("too few failures", None)
    assert result.failures == frame["failed"].sum()


def test_too_many_groups_are_refused():
    frame = table(WEIBULL, 501).assign(tag=range(501))
    with pytest.raises(sojourn.InputError, match="at most 500"):
        sojourn.replacement(frame, **COSTS, by="tag")


@pytest.mark.parametrize(
    "ages", [[5.0] * 8, [0, 0, 0, 1, 1, 2, 2, 3], [1e-9, 1e-4, 1, 10, 1e4, 1e8], [0.0] * 6]
)
def test_odd_ages_give_finite_answers(ages):
    result = sojourn.replacement(pd.DataFrame({"age": ages, "failed": 1}), **COSTS)
    json.dumps(dataclasses.asdict(result), allow_nan=False)
    assert result.failures == len(ages)
    assert result.age is None or result.age <= max(ages)
