import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import sojourn
from sojourn import Outcome
from sojourn.api.pose import pose
from sojourn.core.budget import Budget
from sojourn.core.storage import fingerprint, read_checkpoint, write_checkpoint
from sojourn.experience.counts import Counts, Steps
from sojourn.training.plan import plan
from toys import Counter, Echo
from truth import CASES

MAINTENANCE = CASES / "published" / "tijms_maintenance.csv"


def learner_of(problem, steps, seed=0, **settings):
    return plan(problem, sojourn.Planner(**settings), Budget(steps)).build(seed)


def trained(problem, steps, seed=0, **settings):
    learner = learner_of(problem, steps, seed, **settings)
    learner.advance(steps)
    return learner


def model_of(table, start):
    """From {state: {action: outcomes}}. A state that is not a key is terminal."""
    return sojourn.SMDP.from_function(
        lambda state, action: table[state][action],
        actions=lambda state: list(table.get(state, ())),
        start=[start],
    )


def test_counts_agree_with_a_dense_tally():
    rng, size = np.random.default_rng(0), 500
    row, state = rng.integers(5, size=size), rng.integers(4, size=size)
    steps = Steps(row, state, *rng.random((3, size)), rng.random(size) < 0.3)
    early = Counts(6, 4)
    early.add(steps.first(0))
    early.add(steps.first(20))
    counts = Counts(6, 4)
    counts.restore(early.plus(Steps._make(column[20:] for column in steps)).export())

    dense = np.zeros((2, 6, 4))
    np.add.at(dense, (steps.ended.astype(int), row, state), 1)
    assert early.tries().sum() == 20
    assert np.array_equal(counts.transitions().toarray(), dense.sum(axis=0))
    assert np.array_equal(counts.transitions(ended=True).toarray(), dense[1])
    assert np.array_equal(counts.tries(), dense.sum(axis=(0, 2)))
    for name, means in counts.means()._asdict().items():
        expected = [getattr(steps, name)[row == each].mean() for each in range(5)]
        assert means == pytest.approx([*expected, 0])


@pytest.mark.parametrize("file", ["tijms_maintenance", "howard_foreman"])
@pytest.mark.parametrize("rate", [0, 0.1])
def test_models_with_durations(file, rate):
    problem = pose(sojourn.load(CASES / "published" / f"{file}.csv"), 0, discount_rate=rate)
    found = problem.score(trained(problem, 50_000).policy()).value
    assert found == pytest.approx(problem.best_score().value, rel=0.005)


def test_tandem_within_15_percent():
    assert sojourn.train("tandem", "planner", figures=False).result["gap"] < 0.15


def test_four_rooms_in_few_steps():
    ratios = []
    for seed in range(3):
        problem = pose(sojourn.load("four-rooms"), seed)
        length = problem.score(trained(problem, 4000, seed).policy()).episode_length
        ratios.append(length / problem.best_score().episode_length)
    assert 1 <= np.mean(ratios) < 1.2


def test_a_free_loop_is_no_way_out_of_a_total():
    table = {
        "a": {"wait": Outcome("a"), "dear": Outcome("end", cost=9), "on": Outcome("b", cost=1)},
        "b": {"spin": Outcome("b", cost=1), "end": Outcome("end", cost=5)},
    }
    problem = pose(model_of(table, "a"), 0)
    assert dict(trained(problem, 500).policy()) == {"a": "on", "b": "end"}


def test_traps_do_not_swallow_the_budget():
    table = {
        n: {"fall": Outcome("trap", cost=0), "climb": Outcome(n + 1, cost=1)} for n in range(5)
    } | {"trap": {"stay": Outcome("trap", cost=1)}}
    problem = pose(model_of(table, 0), 0)
    assert problem.score(trained(problem, 10_000).policy()).value == pytest.approx(5)


class Instant(gym.Env):
    """Action 0 is free and takes no time. The others cost 3 and 2 per unit of time."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        cost, duration = [(0, 0), (3, 1), (8, 4)][action]
        return 0, -cost, False, False, {"duration": duration}


@pytest.mark.parametrize("rate", [0, 0.01])
def test_a_loop_in_no_time_is_not_chosen(rate):
    assert trained(pose(Instant, 0, discount_rate=rate), 300).policy().act(0) == 2


def test_the_better_of_two_closed_classes():
    table = {
        "fork": {"bribe": Outcome("dear", cost=-100), "toll": Outcome("cheap", cost=100)},
        "dear": {"stay": Outcome("dear", cost=1.1)},
        "cheap": {"stay": Outcome("cheap", cost=1)},
    }
    assert trained(pose(model_of(table, "fork"), 0), 10_000).policy()["fork"] == "toll"


@pytest.mark.parametrize("name", ["tandem", "four-rooms"])
def test_there_is_a_policy_after_any_number_of_steps(name):
    problem = pose(sojourn.load(name), 0)
    learner = learner_of(problem, 100)
    for steps in (0, 1, 1, 14, 84):
        learner.advance(steps)
        assert len(learner.policy()) == np.count_nonzero(~problem.model.terminal)


class River(gym.Env):
    """One path. Drifting left pays a little, and swimming right against the current much more."""

    observation_space, action_space = gym.spaces.Discrete(10), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        reward = {(0, 0): 0.005, (9, 1): 1.0}.get((self.place, action), 0.0)
        chance = self.np_random.random()
        change = (chance < 0.35) - (chance > 0.95) if action else -1
        self.place = min(max(self.place + change, 0), 9)
        return self.place, reward, False, False, {"duration": 1.0}


def test_optimism_finds_a_far_reward_on_one_path():
    problem = pose(River, 0)
    for seed in range(3):
        policy = trained(problem, 6000, seed).policy()
        assert [policy.act(place) for place in range(10)] == [1] * 10


class Queue(gym.Env):
    """Action 0 admits a job, which pays 5. Each one that waits costs 1."""

    observation_space, action_space = gym.spaces.Discrete(5000), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.jobs = 0
        return 0, {}

    def step(self, action):
        arrives = self.np_random.random() < 0.6
        admitted = arrives and action == 0
        reward = 5 * admitted - self.jobs
        self.jobs = max(self.jobs + admitted - (not arrives), 0)
        return self.jobs, reward, False, False, {"duration": 1.0}


def test_in_a_state_never_seen_it_heads_back():
    policy = trained(pose(Queue, 0, discount_rate=0), 3000).policy()
    assert (policy.act(0), policy.act(4000)) == (0, 1)


class SometimesEnds(gym.Env):
    """Both actions show the same observation. One pays 5 and ends, the other 1 and goes on."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, [5.0, 1.0][action], action == 0, False, {}


@pytest.mark.parametrize(("factor", "action"), [(0.79, 0), (0.81, 1)])
def test_an_end_belongs_to_the_step(factor, action):
    """Going on for ever is worth 1 / (1 - factor), which is 5 at 0.8."""
    assert trained(pose(SometimesEnds, 0, discount_factor=factor), 200).policy().act(0) == action


def test_a_state_that_is_only_seen_at_a_time_limit():
    problem = pose(lambda: Counter(terminates=False), 0)
    assert trained(problem, 200).policy().act(4) in (0, 1)


def test_masked_actions_are_never_taken():
    class Masked(Echo):
        def reset(self, *, seed=None, options=None):
            shown, _ = super().reset(seed=seed)
            self.mask = np.ones(3, np.int8)
            self.mask[self.np_random.integers(3)] = 0
            return shown, {"action_mask": self.mask}

        def step(self, action):
            assert self.mask[action + 1]
            return super().step(action)

    assert trained(pose(Masked, 0), 500).steps == 500


@pytest.mark.parametrize(("name", "steps"), [("four-rooms", 3000), (MAINTENANCE, 20_000)])
def test_pauses_policies_and_checkpoints_change_nothing(name, steps, tmp_path):
    problem = pose(sojourn.load(name), 0)
    whole, broken = trained(problem, steps), learner_of(problem, steps)
    while broken.progress < 1:
        broken.advance(steps // 7)
        broken.policy()
        write_checkpoint(tmp_path / "saved", broken.export())
        broken = learner_of(problem, steps)
        broken.restore(read_checkpoint(tmp_path / "saved"))
    assert fingerprint(broken.export()) == fingerprint(whole.export())
    assert dict(broken.policy()) == dict(whole.policy())


def test_a_budget_of_episodes():
    run = sojourn.train("four-rooms", "planner", episodes=30, figures=False)
    assert run.metrics["episode"].tolist() == list(range(1, 31))


@pytest.mark.parametrize("setting", [{"optimism": 0}, {"doubt": 0}, {"anywhere": 1}])
def test_each_setting_has_an_effect(setting):
    problem = pose(sojourn.load(MAINTENANCE), 0)
    usual, changed = trained(problem, 2000), trained(problem, 2000, **setting)
    assert not np.array_equal(usual.counts.tries(), changed.counts.tries())


def test_only_a_listed_model_can_start_anywhere():
    with pytest.raises(sojourn.InputError, match="no effect"):
        sojourn.train("four-rooms", sojourn.Planner(anywhere=0.5))


def test_a_huge_penalty_elsewhere_does_not_bend_the_choice():
    table = pd.DataFrame(
        [
            ("a", "by b", "b", 1),
            ("a", "direct", "end", 3),
            ("a", "blunder", "end", 1e7),
            ("b", "on", "end", 1),
        ],
        columns=["state", "action", "next_state", "cost"],
    ).assign(probability=1)
    assert sojourn.train(table, "planner", terminal="end", steps=2000, figures=False).score == 2


def test_it_runs_where_the_goal_moves():
    run = sojourn.train(
        "four-rooms", "planner", steps=3000, arguments={"goal_moves_after": 100}, figures=False
    )
    assert run.score > 0.9
