"""The deep agents from end to end."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

import sojourn
from sojourn import DQN, PPO, OptionCritic
from sojourn.api.pose import pose
from sojourn.core import extras
from sojourn.core.budget import Budget
from sojourn.core.storage import read_checkpoint
from sojourn.training import loop
from sojourn.training.plan import plan
from toys import Echo, Endless, GoesWrong

AGENTS = [
    PPO(learning_rate=0.01),
    OptionCritic(form="deep", learning_rate=0.01, deliberation_cost=0),
    OptionCritic(form="deep", learning_rate=0.01, deliberation_cost=0, update="one-step"),
    DQN(warmup=200, target_every=128, learning_rate=0.01),
]
each_agent = pytest.mark.parametrize("agent", AGENTS, ids=["ppo", "oc", "one-step", "dqn"])


def train(*arguments, **more):
    return sojourn.train(*arguments, figures=False, **more)


@each_agent
def test_a_time_limit_is_not_an_end(agent):
    run = train(Endless, agent, steps=8000, discount_factor=0.9)
    assert run.policy.values(0).max() == pytest.approx(10, abs=0.3)


@each_agent
def test_spaces_that_start_at_minus_one(agent):
    policy = sojourn.Run.open(train(Echo, agent, steps=3000).path).policy
    assert [policy.act(shown) for shown in (-1, 0, 1)] == [-1, 0, 1]


def test_option_critic_learns_cartpole_with_lasting_options():
    result = train("CartPole-v1", "option-critic", steps=20_000).result
    assert (
        result["score"] > 150 and result["option_length"] > 3 and max(result["option_usage"]) < 0.9
    )


def test_a_box_of_actions():
    class Aim(Echo):
        action_space = spaces.Box(10, 20, (1,))

        def step(self, action):
            assert self.action_space.contains(action)
            return self.shown, -abs(action[0] - 15 - 3 * self.shown), True, False, {}

    assert train(Aim, OptionCritic(rollout=32, learning_rate=0.01), steps=4000).score > -0.5


def test_the_values_of_a_discounted_simulator_are_not_left_centred():
    class Timed(Endless):
        def step(self, action):
            return *super().step(action)[:4], {"duration": 1.0}

    run = train(Timed, PPO(envs=2, rollout=8), steps=200, discount_factor=0.9)
    assert run.policy.values(0) == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((2, 40, 40, 3), np.uint8), ((40, 40), np.float32), ((5, 2, 30), np.float32)],
)
def test_observations_of_other_shapes(shape, dtype):
    def pictured():
        space = spaces.Box(0, 255, shape, dtype)
        return gym.wrappers.TransformObservation(
            Echo(), lambda o: np.full(shape, 100 * (o + 1), dtype), space
        )

    policy = train(pictured, PPO(envs=2, rollout=8, hidden=8, threads=1), steps=32).policy
    assert policy.network.trunk.kind == ("vector" if 2 in shape[1:] else "image")
    dark, bright = (policy.values(np.full(shape, level, dtype)) for level in (100, 200))
    assert 0 < abs(dark - bright) < 10


def test_tuple_observations():
    assert train("Blackjack-v1", "ppo", steps=8000).score > -0.25  # random play loses 0.39


@pytest.mark.parametrize(
    "agent", [PPO(envs=8, learning_rate=0.003), DQN(warmup=200, envs=4)], ids=["ppo", "dqn"]
)
def test_dict_observations(agent):
    run = train("MiniGrid-Empty-5x5-v0", agent, steps=1000)
    with sojourn.load("MiniGrid-Empty-5x5-v0")() as env:
        observation, _ = env.reset(seed=0)
        assert run.policy.act(observation) in env.action_space
    turned = observation | {"direction": 2}
    assert not np.array_equal(run.policy.values(observation), run.policy.values(turned))


def test_an_action_mask_is_respected():
    allowed = []

    class Watched(gym.Wrapper):
        def reset(self, **arguments):
            observation, self.info = self.env.reset(**arguments)
            return observation, self.info

        def step(self, action):
            allowed.append(self.info["action_mask"][action])
            *rest, self.info = self.env.step(action)
            return *rest, self.info

    for agent in (PPO(), DQN(warmup=100)):
        train(lambda: Watched(gym.make("Taxi-v4")), agent, steps=600)
    assert len(allowed) > 1200
    assert all(allowed)


def test_an_own_network_and_options_from_another_run():
    def network():
        return torch.nn.Sequential(torch.nn.Linear(4, 7), torch.nn.Tanh())

    agent = OptionCritic(options=2, network=network)
    run = train("CartPole-v1", agent, steps=512)
    with pytest.raises(sojourn.InputError, match="own network"):
        _ = sojourn.Run.open(run.path).policy
    before = sojourn.Run.open(run.path).policy_with(network).values(np.zeros(4))
    again = train(
        "CartPole-v1", OptionCritic(network=network, learning_rate=1e-9), steps=8, options_from=run
    )
    assert again.policy.values(np.zeros(4)) == pytest.approx(before, rel=1e-3)


def test_the_count_is_chosen_for_networks_too():
    agent = OptionCritic(options="auto", max_options=2, candidate_seeds=2)
    one, two = (train("CartPole-v1", agent, steps=4000, jobs=jobs) for jobs in (1, 2))
    assert one.metrics.equals(two.metrics) and 3900 < one.result["steps"] <= 4000
    assert [each["options"] for each in one.result["candidates"]] == [1, 2]


def test_atari_scores_are_raw_and_for_whole_games():
    class Random:
        def reset(self, seed=None):
            self.rng = np.random.default_rng(seed)

        def act(self, observation, info=None):
            return self.rng.integers(9)

    estimate = sojourn.evaluate("ALE/Asterix-v5", Random(), steps=3000)
    assert 120 < estimate.score < 400
    run = train("ALE/Asterix-v5", OptionCritic(envs=1, epochs=1, threads=1), steps=500)
    assert (run.metrics["return"] % 50 == 0).all() and run.metrics["return"].max() >= 50
    assert run.result["protocol"]["repeat_action_probability"] == 0.25
    page = run.report().read_text("utf-8")
    assert "repeat_action_probability=0.25" in page and "without the discount" in page
    assert "no episode ended" not in page


def test_a_run_says_why_it_has_no_learning_curve():
    run = train("MountainCar-v0", PPO(envs=2), steps=128)
    assert run.metrics.empty and "no episode ended" in run.report().read_text("utf-8")


def test_dqn_replays_less_in_a_long_run_on_a_small_grid():
    def replays_of_a_step(problem, steps):
        agent = plan(pose(problem, 0), DQN(), Budget(steps)).agent
        return agent.gradient_steps * agent.batch_size / agent.train_every

    grid = "MiniGrid-Empty-5x5-v0"
    assert [replays_of_a_step(grid, steps) for steps in (999_999, 1_000_000)] == [8, 2]
    assert replays_of_a_step("CartPole-v1", 10**6) == replays_of_a_step("CartPole-v1", 1000)


def test_exploration_and_replay_go_on_after_a_resume(full_disk):
    agent = DQN(warmup=100, exploration=1.0, gradient_steps=1)
    with full_disk(after=4), pytest.raises(sojourn.TrainingError):
        train("CartPole-v1", agent, steps=4000, out="stopped")
    first = read_checkpoint(sojourn.Run.open("stopped").path / "checkpoint.safetensors")["learner"]
    with full_disk(after=1), pytest.raises(sojourn.TrainingError):
        sojourn.resume("stopped")
    second = read_checkpoint(sojourn.Run.open("stopped").path / "checkpoint.safetensors")["learner"]
    assert second["counts"][0] == first["counts"][0] + 128
    kept = first["replay"]["written"].min()
    assert np.array_equal(second["replay"]["frame"][:kept], first["replay"]["frame"][:kept])

    made = plan(
        pose(sojourn.load("CartPole-v1"), 0), agent, sojourn.Run.open("stopped").manifest.budget
    ).build(0)
    made.restore(second)
    assert made.epsilon == pytest.approx(0.02 + 0.98 * (1 - made.steps / 4000))
    metrics = sojourn.resume("stopped").metrics
    assert metrics["episode"].tolist() == list(range(1, len(metrics) + 1))


def test_a_nan_stops_the_run_and_keeps_a_good_checkpoint(monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(sojourn.TrainingError, match="reward nan"):
        train(GoesWrong(after=100), "ppo", steps=2000)

    def blinded():
        calls = iter(range(10**6))
        env = gym.make("CartPole-v1")
        return gym.wrappers.TransformObservation(
            env, lambda o: o * (1 if next(calls) < 100 else np.nan), None
        )

    with pytest.raises(sojourn.TrainingError, match="NaN"):
        train(blinded, "ppo", steps=2000, out="stopped")
    weights = read_checkpoint(sojourn.Run.open("stopped").path / "checkpoint.safetensors")[
        "learner"
    ]["weights"]
    assert all(np.isfinite(each).all() for each in weights.values())


def test_refusals_come_before_any_work(command, monkeypatch, tmp_path):
    class Wordy(Echo):
        observation_space = spaces.Sequence(spaces.Discrete(2))

    with pytest.raises(sojourn.InputError, match="Sequence"):
        sojourn.train(Wordy, "ppo")
    assert "finitely many" in command.refusal("train", "Pendulum-v1", "--agent", "dqn")
    assert "memory" in command.refusal(
        "train", "CartPole-v1", "--agent", "dqn", "--set", f"buffer_size={10**12}"
    )
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "no GPU" in command.refusal("train", "CartPole-v1", "--agent", "ppo", "--device", "cuda")
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert "pip install" in command.refusal("train", "CartPole-v1", "--agent", "ppo")
    assert not (tmp_path / "runs").exists()
