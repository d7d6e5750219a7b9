import numpy as np
import pandas as pd
import pytest

import logs
import sojourn


def transitions(*groups):
    rows = [row for *row, times in groups for _ in range(times)]
    pd.DataFrame(rows, columns=["state", "action", "next_state", "duration", "cost"]).to_csv(
        "log.csv", index=False
    )
    return "log.csv"


USUAL = [
    ("up", "run", "down", 1, 0, 50),
    ("up", "run", "down", 9, 0, 50),
    ("down", "fix", "up", 1, 12, 100),
]


def test_the_gain_is_a_ratio_of_sums_and_the_discount_a_mean_of_exponentials(command):
    assert command.json("fit", transitions(*USUAL))["gain"] == pytest.approx(2)
    answer = command.json("fit", "log.csv", "--discount-rate", 0.3, "--out", "fitted")
    running, fixing = (np.exp(-0.3) + np.exp(-2.7)) / 2, np.exp(-0.3)
    assert answer["values"]["down"] == pytest.approx(12 / (1 - running * fixing))
    assert command.json("solve", "fitted/model.csv", "--discount-rate", 0.3)[
        "values"
    ] == pytest.approx(answer["values"])


@pytest.mark.parametrize("criterion", [{}, {"discount_rate": 0.01}])
@pytest.mark.parametrize(
    "trap",
    [
        [("down", "pray", "up", 1, 0, 1)],
        [("down", "scrap", "gone", 1, 0, 20)],
        [("down", "park", "yard", 1, 0, 6), ("yard", "wait", "yard", 1, 0, 3)],
        [("down", "bodge", "up", 1, 0, 120), ("down", "bodge", "gone", 1, 0, 30)],
        [("down", "inspect", "down", 0, 1, 6)],
    ],
    ids=["lucky", "destination", "end of the log", "often lost", "timeless"],
)
def test_what_the_log_does_not_support_is_not_recommended(trap, criterion):
    fit = sojourn.fit(transitions(*USUAL, *trap), **criterion)
    assert dict(fit.policy) == {"down": "fix", "up": "run"}
    assert set(fit.table()["action"]) == {"fix", "run"}


def test_a_risk_one_step_away_counts_too():
    risk = [
        ("down", "bodge", "bad", 9, 0, 20),
        ("bad", "run", "gone", 1, 0, 19),
        ("bad", "run", "up", 1, 0, 1),
    ]
    assert sojourn.fit(transitions(*USUAL, *risk)).policy["down"] == "fix"


def test_a_supported_change_comes_with_its_evidence(command):
    answer = command.json("fit", transitions(*USUAL, ("down", "swap", "up", 1, 6, 25)))
    (change,) = answer["changes"]
    assert (change["usual"], change["action"], change["stays"]) == ("fix", "swap", 25)
    assert change["saving"] == pytest.approx(6)
    assert answer["gain"] == pytest.approx(1)
    assert answer["interval"][1] < answer["logged_gain"] == pytest.approx(10.8 / 6)


def test_a_terminal_state_gives_the_total():
    log = transitions(("open", "work", "open", 1, 2, 30), ("open", "work", "done", 1, 2, 10))
    assert sojourn.fit(log, terminal="done").solution.score == pytest.approx(8)


def test_the_interval_covers_the_truth_and_more_data_finds_the_optimum():
    covered, worse, *_ = np.array([logs.trial(2000, seed) for seed in range(12)]).T
    assert covered.sum() >= 10 and worse.sum() <= 1
    *_, gap, _ = logs.trial(50_000, 5)
    assert gap < 0.01


def test_the_luckiest_of_many_equal_actions_is_no_improvement():
    rng = np.random.default_rng(0)
    state, action, after = rng.integers([[150], [3], [150]], size=(3, 9000))
    columns = {"state": state, "action": action, "next_state": after, "cost": rng.random(9000)}
    fit = sojourn.fit(pd.DataFrame(columns))
    assert fit.verdict == "keep" and fit.interval[0] < 0.5 < fit.interval[1]
