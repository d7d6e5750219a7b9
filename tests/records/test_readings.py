"""`fit` where the states are readings or ages."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import sojourn
import unfinished


@cache
def inspected(kind):
    rng = np.random.default_rng(0)
    fleet = unfinished.KINDS[kind](rng)
    return fleet, unfinished.simulate(fleet, 0.2, True, 200, rng)[0]


def respelt(log, spelling):
    return log.assign(state=[s if s == "failed" else spelling(s) for s in log["state"]])


@pytest.mark.parametrize("kind", ["ages", "readings"])
def test_one_threshold_comes_near_the_true_optimum(kind):
    fleet, log = inspected(kind)
    fit, model = sojourn.fit(log), fleet.model()
    (threshold,) = fit.thresholds
    policy = fleet.policy_of(fit)
    assert all((action == "replace") == (at >= threshold) for at, action in policy.items())
    true = sojourn.evaluate(model, policy).score
    assert fit.interval[0] < true < min(fit.interval[1], 1.05 * sojourn.solve(model).score)
    curve = fit.to_dict()["cost_curve"]
    assert curve["score"][curve["threshold"].index(threshold)] == pytest.approx(fit.gain)


def test_without_wear_out_nothing_is_replaced_early():
    fit = sojourn.fit(inspected("no wear-out")[1])
    assert fit.thresholds == [] and set(fit.policy.drop("failed")) == {"run"}


@pytest.mark.parametrize(
    "spelling", ["{:.2f} mm/s".format, "level {}".format, lambda s: f"{s:.2f}".replace(".", ",")]
)
def test_readings_as_people_write_them(spelling):
    log = inspected("readings")[1]
    assert sojourn.fit(respelt(log, spelling)).thresholds == sojourn.fit(log).thresholds


@pytest.mark.parametrize("spelling", ["{}-{}", "{}k to {}k", "age {}–{} days", "[{}, {})"])
def test_ages_written_as_ranges(spelling):
    log = inspected("ages")[1]
    ranges = respelt(log, lambda age: spelling.format(age, age + 4))
    assert sojourn.fit(ranges).thresholds == sojourn.fit(log).thresholds


def test_the_unit_of_a_reading_may_be_in_its_heading():
    log = inspected("readings")[1].rename(columns={"state": "state (mm/s)"})
    assert sojourn.fit(log).to_dict()["reading_format"] == "{} mm/s"


def test_noisy_readings_still_give_a_threshold_and_are_noted():
    log = inspected("readings")[1]
    rng = np.random.default_rng(0)
    fit = sojourn.fit(respelt(log, lambda reading: round(reading + rng.normal(0, 0.8), 1)))
    assert fit.thresholds == pytest.approx(sojourn.fit(log).thresholds, abs=1)
    assert any("noise" in note for note in fit.solution.notes)


def test_a_job_at_a_new_reading_just_as_the_records_end():
    log = inspected("readings")[1]
    last = {"unit": -1, "time": log["time"].max(), "state": 4.001, "action": "look", "cost": 5}
    assert sojourn.fit(pd.concat([log, pd.DataFrame([last])])).gain == sojourn.fit(log).gain


def test_pairs_of_numbers_are_no_ranges():
    log = respelt(inspected("ages")[1], lambda age: f"{age // 20}-{age % 20}")
    assert sojourn.fit(log).thresholds is None


def test_wear_goes_on_beyond_the_ages_of_a_young_fleet():
    lives = 112 * np.random.default_rng(0).weibull(3, 3000)
    rows = [
        (unit, age, age, "run", 0)
        for unit, life in enumerate(lives)
        for age in range(0, min(int(life) + 1, 70), 10)
    ]
    for unit in np.flatnonzero(lives < 70):
        rows += [(unit, lives[unit], "failed", "replace", 600), (unit, lives[unit], 0, "run", 0)]
        rows += [(unit, lives[unit], None, None, None)]
    log = pd.DataFrame(rows, columns=["unit", "time", "state", "action", "cost"])
    fit = sojourn.fit(log.sort_values("time", kind="stable"), as_of=70)
    assert fit.gain == pytest.approx(600 / lives.mean(), rel=0.15)


def test_readings_that_fall_with_wear():
    log = inspected("readings")[1]
    falling = sojourn.fit(respelt(log, lambda reading: round(10 - reading, 2)))
    assert [each["action"] for each in falling.to_dict()["ranges"]] == ["replace", "run"]
    assert 10 - falling.thresholds[0] == pytest.approx(sojourn.fit(log).thresholds[0], abs=0.5)


def test_a_failure_that_is_logged_as_a_high_reading_keeps_its_cost():
    log = inspected("readings")[1]
    numeric, named = sojourn.fit(log.replace({"state": {"failed": 8.5}})), sojourn.fit(log)
    assert numeric.gain == pytest.approx(named.gain, rel=0.03)
    assert numeric.logged_gain == pytest.approx(named.logged_gain, rel=0.01)


def test_advice_beyond_where_it_was_tried_is_marked():
    log = inspected("readings")[1]
    worn = pd.to_numeric(log["state"], errors="coerce") > 6.5
    fit = sojourn.fit(log[~log["unit"].isin(log["unit"][worn & (log["action"] == "replace")])])
    (threshold,) = fit.thresholds
    beyond = fit.evidence[fit.evidence["from"] >= max(threshold, 6.6)]
    assert set(beyond["action"]) == {"replace"} and set(beyond["evidence"]) == {"none"}


def test_numbers_that_are_codes_stay_apart(command):
    log = inspected("ages")[1]
    code = np.random.default_rng(0).permutation(1000)
    assert sojourn.fit(respelt(log, lambda age: code[age])).thresholds is None
    log.to_csv("log.csv", index=False)
    assert command.json("fit", "log.csv", "--labels")["thresholds"] is None


def test_the_saved_policy_names_the_logs_own_states():
    fleet, log = inspected("ages")
    fit = sojourn.fit(log)
    saved = pd.read_csv(fit.save("fitted") / "policy.csv").set_index("state")
    assert dict(saved["action"]) == dict(fit.policy)
    assert set(fit.policy.index) == set(map(str, log["state"])) <= set(map(str, fleet.states))
