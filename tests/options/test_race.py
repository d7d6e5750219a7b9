import numpy as np
import pytest
from scipy import stats

import sojourn
from sojourn.agents.oc_sqo import race, welch
from sojourn.core.budget import Budget


def test_telling_apart_is_welchs_test_and_the_interval_is_students():
    rng = np.random.default_rng(0)
    for _ in range(200):
        a, b = rng.normal(1, rng.random(), 3), rng.normal(0, 1, rng.integers(2, 9))
        test = stats.ttest_ind(a, b, equal_var=False, alternative="greater")
        assert welch.beats(a, b) == (test.pvalue < 0.05)
    assert welch.interval(a) == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())


def test_the_smaller_count_wins_unless_it_is_clearly_worse():
    noise = np.array([-0.1, 0, 0.1])
    close = {1: noise + 1, 4: noise + 1.05, 8: noise + 1.1}
    assert race.winner(close) == 1 and "do not help" in race.verdict(close, 1)
    clear = close | {1: noise}
    assert race.winner(clear) == 4 and "Options help" in race.verdict(clear, 4)
    assert race.survivors(clear | {2: noise + 0.5}) == [1, 4, 8]


@pytest.mark.parametrize("counts", [2, 4, 9])
def test_the_rounds_leave_the_winner_most_of_the_budget(counts):
    alive, spent, trained = dict.fromkeys(range(1, counts + 1), np.zeros(3)), 0, 0
    for budget in race.rounds(counts, 3, Budget(100_000)):
        spent, trained = spent + 3 * len(alive) * (budget.steps - trained), budget.steps
        alive = {count: alive[count] for count in race.survivors(alive)}
    assert 40_000 < spent <= 45_000


def test_the_race_has_a_flat_control_and_costs_far_less_than_a_sweep(command):
    raced = command.json("train", "four-rooms", "--agent", "oc-sqo", "--set", "search=race")
    swept = command.json("train", "four-rooms", "--agent", "oc-sqo", "--set", "search=sweep")
    assert [each["options"] for each in raced["candidates"]] == [1, 4, 5, 6]
    metrics = sojourn.Run.open(swept["run"]).metrics
    for each in swept["candidates"]:  # judged on the last fifth of each seed's episodes
        by_seed = metrics[metrics["options"] == each["options"]].groupby("seed")
        scores = by_seed["discounted_return"].apply(lambda own: own.tail(200).mean())
        student = stats.ttest_1samp(scores, 0).confidence_interval()
        assert each["interval"] == pytest.approx(student, rel=1e-4)
    assert raced["episodes"] == 1000 and raced["steps"] < 0.4 * swept["steps"]
    assert raced["episode_length"] < 1.15 * raced["optimal_episode_length"]


def test_options_that_start_from_subgoals_keep_to_their_rooms():
    agent = sojourn.OptionCritic(options=5, initial_options="subgoals")
    run = sojourn.train("four-rooms", agent, episodes=300)
    assert len(run.result["subgoals"]) == 4
    assert all(len(option.policy) < 70 for option in run.policy.options[1:])
    assert run.result["episode_length"] < 1.3 * run.result["optimal_episode_length"]
