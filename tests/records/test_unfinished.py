"""`fit` where stays are unfinished, began before the log, or lead where it shows no way on."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sojourn
import unfinished

CASES = Path(__file__).parents[1] / "cases" / "records"


@pytest.mark.parametrize(
    "case", json.loads((CASES / "fit.json").read_text()), ids=lambda case: case["command"]
)
def test_cases(command, case):
    verb, file, *flags = case["command"].split()
    answer = command.json(verb, CASES / file, *flags)
    if "true_gain" in case:
        assert answer["interval"][0] <= case["true_gain"] <= answer["interval"][1]
        assert answer["gain"] == pytest.approx(case["true_gain"], rel=0.25)
    assert all(answer["policy"][state] in best for state, best in case.get("policy", {}).items())
    if "threshold" in case:
        (threshold,) = answer["thresholds"]
        assert case["threshold"][0] <= threshold <= case["threshold"][1]
    if "observed_rate" in case:
        assert answer["observed_rate"] == answer["gain"] == case["observed_rate"]
        assert answer["improvement_interval"] == [0, 0]
    assert answer["improvement_interval"][0] >= 0


def censored(lives, watched, ends="up", cost=1.0):
    return pd.DataFrame(
        {
            "state": "up",
            "action": "run",
            "next_state": np.where(lives <= watched, ends, None),
            "duration": np.minimum(lives, watched),
            "cost": cost,
        }
    )


def test_the_curve_is_kaplan_meiers_with_ties():
    rng = np.random.default_rng(0)
    lives, watched = np.ceil(rng.lognormal(4, 0.7, 500)), rng.integers(1, 120, 500)
    (curve,) = sojourn.fit(censored(lives, watched)).to_dict()["survival"]
    data = stats.CensoredData.right_censored(np.minimum(lives, watched), lives > watched)
    last_at_each_time = np.diff(curve["time"], append=np.inf) > 0
    assert np.array(curve["surviving"])[last_at_each_time][-1] == pytest.approx(
        stats.ecdf(data).sf.evaluate(curve["time"][-1])
    )
    assert curve["tail_surviving"][-1] < 0.05


def test_competing_risks_keep_their_own_hazards_in_the_tail():
    rng = np.random.default_rng(0)
    wear, shock = 100 * rng.weibull(4, 20_000), rng.exponential(200, 20_000)
    lives, dear = np.minimum(wear, shock), wear < shock
    runs = censored(lives, 70, np.where(dear, "worn", "hit"), cost=0)
    repairs = [("worn", "fix", "up", 0, 100), ("hit", "fix", "up", 0, 1)] * 9
    fit = sojourn.fit(pd.concat([runs, pd.DataFrame(repairs, columns=runs.columns)]))
    assert fit.gain == pytest.approx(np.where(dear, 100, 1).mean() / lives.mean(), rel=0.05)


def test_a_discount_reaches_into_the_tail_and_the_table_holds_it(command):
    lives = np.random.default_rng(0).exponential(100, 20_000)
    fit = sojourn.fit(censored(lives, 60), discount_rate=0.01)
    assert fit.solution.score == pytest.approx(1 / (1 - 0.5), rel=0.03)
    solved = command.json("solve", fit.save("fitted") / "model.csv", "--discount-rate", 0.01)
    assert solved["score"] == pytest.approx(fit.solution.score)


def renewals(rng, units, begin, end, mean=100, shape=4):
    times = (mean * rng.weibull(shape, (units, 40))).cumsum(axis=1) - begin
    rows = [
        (unit, time, 100 * (time > 0 or not begin))
        for unit in range(units)
        for time in [0, *times[unit][(times[unit] > 0) & (times[unit] < end)]]
    ]
    return pd.DataFrame(rows, columns=["unit", "time", "cost"]).assign(state="worn", action="fit")


@pytest.mark.parametrize("begin", [0, 1000])
@pytest.mark.parametrize("end", [60, 250])
def test_first_stays_may_have_begun_earlier(begin, end):
    fit = sojourn.fit(renewals(np.random.default_rng(0), 1500, begin, end), as_of=end)
    true = 1 / stats.weibull_min(4).mean()
    assert fit.interval[0] < true < fit.interval[1] and fit.gain == pytest.approx(true, rel=0.12)
    assert any("begun before" in note for note in fit.solution.notes) == bool(begin)


@pytest.mark.parametrize("fee", [0, -500])
def test_an_amount_that_grows_with_its_stay_goes_on_through_the_tail(fee):
    lives = np.random.default_rng(0).exponential(100, 500)
    jobs = sojourn.fit(censored(lives, 60)).gain
    log = censored(lives, 60, cost=fee + 3 * np.minimum(lives, 60))
    assert sojourn.fit(log).gain == pytest.approx(3 + fee * jobs)


def test_a_few_noisy_amounts_show_that_they_grow():
    rng = np.random.default_rng(0)
    lives = rng.exponential(200, 40)
    low, high = sojourn.fit(
        censored(lives, 60, cost=np.minimum(lives, 60) * rng.gamma(3, 1, 40))
    ).interval
    assert 1 < low < 3 < high


def test_whole_days_over_a_short_watch():
    lives = np.round(np.random.default_rng(0).exponential(10, 20_000))
    assert sojourn.fit(censored(lives, 7)).gain == pytest.approx(0.1, rel=0.08)


def test_early_failures_do_not_rule_out_later_wear():
    rng = np.random.default_rng(0)
    lives = np.where(rng.random(1000) < 0.15, rng.exponential(5, 1000), 130 * rng.weibull(4, 1000))
    low, high = sojourn.fit(censored(lives, 50)).interval
    assert low < 1 / lives.mean() < high


@pytest.mark.parametrize("end", [100, 600])
def test_stays_of_a_fixed_length_that_began_before_the_log(end):
    rng = np.random.default_rng(0)
    lives = np.minimum(110 * rng.weibull(3, (300, 50)), 40)
    times = lives.cumsum(axis=1) - rng.uniform(600, 900, (300, 1))
    rows = [(unit, t) for unit, own in enumerate(times) for t in [0, *own[(own > 0) & (own < end)]]]
    log = pd.DataFrame(rows, columns=["unit", "time"]).assign(state="up", action="run", cost=1)
    assert sojourn.fit(log, as_of=end).gain == pytest.approx(1 / lives.mean(), rel=0.01)


def test_an_earlier_end_leaves_out_the_later_rows():
    log = renewals(np.random.default_rng(0), 50, 0, 500)
    whole, cut = sojourn.fit(log, as_of=300), sojourn.fit(log[log["time"] <= 300], as_of=300)
    assert whole.interval == cut.interval
    assert whole.to_dict()["rows_unused"] == {"after --as-of": (log["time"] > 300).sum()}


def test_a_row_without_an_action_closes_a_units_records():
    log = renewals(np.random.default_rng(0), 50, 0, 300)
    closing = pd.DataFrame({"unit": range(50), "time": 300})
    closed = sojourn.fit(pd.concat([log, closing]).sort_values("time"), as_of=5000)
    assert closed.gain == pytest.approx(sojourn.fit(log, as_of=300).gain)


def test_units_that_drop_out_of_regular_records_add_no_free_time():
    rows = [(unit, 7 * week) for unit in range(20) for week in range(5 + 10 * unit)]
    log = pd.DataFrame(rows, columns=["unit", "time"]).assign(state="up", action="run", cost=14)
    assert sojourn.fit(log).gain == pytest.approx(2)


def test_a_make_that_has_never_failed_is_not_dropped():
    basic = renewals(np.random.default_rng(0), 30, 0, 365)
    premium = pd.DataFrame({"unit": range(30, 60), "time": 0, "action": "premium", "cost": 150})
    fit = sojourn.fit(pd.concat([basic, premium.assign(state="worn")]), as_of=365)
    assert fit.policy["worn"] == "premium" and fit.interval[1] < 150 / 365


def test_a_state_in_which_units_stay_at_a_cost_is_absorbing():
    rows = []
    for unit in range(12):
        action, cost, days = ("care", 2, 60) if unit % 2 else ("run", 1, 10 + unit)
        rows += [(unit, day, "up", action, cost) for day in range(days)]
        rows += [(unit, days, "dead", "idle", 100)] * (action == "run")
    log = pd.DataFrame(rows, columns=["unit", "time", "state", "action", "cost_rate"])
    fit = sojourn.fit(log)
    assert (fit.policy["up"], fit.gain, fit.logged_gain) == (
        "care",
        pytest.approx(2),
        pytest.approx(100),
    )
    assert sojourn.fit(log[log["unit"] % 2 == 0], as_of=60).gain == pytest.approx(100)


@pytest.mark.parametrize("wrecks", [1, 4])
def test_to_lose_a_reward_for_good_is_a_ruin(wrecks):
    rows = []
    for unit in range(20):
        action, reward = ("push", 12) if unit < 15 else ("spare", 10)
        days = 50 if unit < wrecks else 100
        rows += [(unit, day, "sound", action, reward) for day in range(days)]
        rows += [(unit, days, "wrecked", "idle", 0)] * (unit < wrecks)
    fit = sojourn.fit(
        pd.DataFrame(rows, columns=["unit", "time", "state", "action", "reward_rate"])
    )
    assert (fit.policy["sound"], fit.gain) == ("spare", pytest.approx(10))


@pytest.mark.parametrize("days", [1, 4])
def test_one_repair_that_is_under_way_at_the_end_is_no_ruin(days):
    log = pd.DataFrame(
        [(unit, day) for unit in range(10) for day in range(365)], columns=["unit", "time"]
    )
    runs = log["unit"] < 4
    log = log.assign(state="up", action=np.where(runs, "run", "care"), cost=np.where(runs, 1, 2))
    log.loc[365 - days : 364, ["state", "action", "cost"]] = "repair", "wait", 10
    fit = sojourn.fit(log)
    assert fit.policy["up"] == "run" and fit.gain < 1.1


def test_a_cost_on_a_closing_row_is_not_lost_in_silence():
    log = renewals(np.random.default_rng(0), 5, 0, 300)
    closing = pd.DataFrame({"unit": range(5), "time": 300, "cost": 200})
    notes = sojourn.fit(pd.concat([log, closing]).sort_values("time")).solution.notes
    assert "rows without an action is not counted" in notes[0]


def test_what_a_last_row_cost_is_charged_even_where_no_way_on_is_shown():
    rows = [(unit, day, "up", "run", 0) for unit in range(10) for day in range(20 + unit)]
    rows += [(unit, 20 + unit, "failed", "replace", 490) for unit in range(10)]
    fit = sojourn.fit(pd.DataFrame(rows, columns=["unit", "time", "state", "action", "cost"]))
    assert fit.gain == pytest.approx(490 / 24.5)


def test_a_mix_is_kept_where_no_rule_is_shown_to_be_as_good(command):
    lives = np.random.default_rng(1).exponential(100, 40)
    log = censored(lives, np.inf).assign(action=["this"] * 22 + ["that"] * 18)
    fit = sojourn.fit(log)
    assert fit.verdict == "keep" and fit.policy["up"] == {"that": 0.45, "this": 0.55}
    assert fit.gain == pytest.approx(1 / lives.mean()) and fit.improvement_interval == [0, 0]
    folder = fit.save("fitted")
    priced = command.json("evaluate", folder / "model.csv", "--policy", folder / "policy.csv")
    assert priced["gain"] == pytest.approx(fit.gain)


@pytest.mark.parametrize("kind", ["two makes", "rival risks", "warning signs"])
def test_simulated_fleets(kind):
    trials = pd.DataFrame([unfinished.trial(kind, 200, seed) for seed in range(4)])
    assert trials["covered"].sum() >= 3 and not trials["worse"].any()
