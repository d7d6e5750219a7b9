import gymnasium as gym
import numpy as np
import pytest

import sojourn
from sojourn.agents.catalogue import as_agent
from sojourn.api.pose import pose
from sojourn.core.budget import Budget
from sojourn.training.plan import plan
from toys import Echo, Endless
from truth import CASES

AGENTS = ["q-learning", "sarsa", "option-critic"]


def trained(problem, name, budget, seed=0, **settings):
    learner = plan(problem, as_agent(name, settings), budget).build(seed)
    while learner.progress < 1:
        learner.advance(10**6)
    return learner


@pytest.mark.parametrize("name", [*AGENTS, "oc-sqo"])
def test_four_rooms_within_15_percent(name):
    ratios = []
    for seed in range(6):
        problem = pose(sojourn.load("four-rooms"), seed)
        policy = trained(problem, name, Budget(episodes=1000), seed).policy()
        ratios.append(
            problem.score(policy, seed).episode_length / problem.best_score().episode_length
        )
    assert 1 <= np.mean(ratios) < 1.15


@pytest.mark.parametrize("name", AGENTS)
def test_the_defaults_carry_over_to_a_larger_map(name):
    problem = pose(sojourn.load("nine-rooms"), 0)
    length = problem.score(trained(problem, name, Budget(episodes=1000)).policy(), 0).episode_length
    assert length < 1.4 * problem.best_score().episode_length


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize("file", ["tijms_maintenance", "howard_foreman"])
@pytest.mark.parametrize("rate", [0, 0.1])
def test_models_with_durations(name, file, rate):
    problem = pose(sojourn.load(CASES / "published" / f"{file}.csv"), 0, discount_rate=rate)
    found = problem.score(trained(problem, name, Budget(1_000_000)).policy(), 0).value
    assert found == pytest.approx(problem.best_score().value, rel=0.02)


@pytest.mark.parametrize("name", AGENTS)
def test_a_time_limit_is_not_an_end(name):
    learner = trained(pose(Endless, 0, discount_factor=0.9), name, Budget(5000), half_life=1e6)
    assert learner.tables.q.max() == pytest.approx(10, abs=0.01)


@pytest.mark.parametrize("name", AGENTS)
def test_spaces_that_start_below_zero(name):
    policy = sojourn.train(Echo(), name, steps=3000).policy
    for shown in (-1, 0, 1):
        policy.reset()
        assert policy.act(shown) == shown


def test_tuple_observations():
    run = sojourn.train("Blackjack-v1", "q-learning", steps=30_000)
    assert run.policy.act((20, 10, 0)) == 0
    assert run.policy.act((8, 10, 0)) == 1


def test_an_observation_outside_the_space_stops_the_run():
    lying = gym.wrappers.TransformObservation(
        Echo(), lambda shown: shown + 5, Echo.observation_space
    )
    with pytest.raises(sojourn.TrainingError, match="outside the observation space"):
        sojourn.train(lying, "sarsa", steps=10)


class Corridor(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(6), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place = max(self.place + 2 * action - 1, 0)
        return self.place, float(self.place == 5), self.place == 5, False, {}


@pytest.mark.parametrize("name", AGENTS)
def test_compiled_and_python_loops_give_the_same_tables(name):
    def outcome(place, action):
        place = max(place + 2 * action - 1, 0)
        return sojourn.Outcome(place, reward=float(place == 5))

    model = sojourn.SMDP.from_function(
        outcome, actions=lambda place: [0, 1] * (place < 5), start=[0]
    )
    on_env = trained(pose(Corridor, 0), name, Budget(2000))
    compiled = plan(pose(model, 0, discount_factor=0.99), as_agent(name, {}), Budget(2000)).build(0)
    compiled.settings, compiled.world = (
        on_env.settings,
        compiled.world._replace(starts=np.array([0])),
    )
    compiled.advance(2000)
    assert compiled.tables.q == pytest.approx(on_env.tables.q[..., :10], abs=1e-12)


def test_a_deliberation_cost_lengthens_options():
    problem = pose(sojourn.load("four-rooms"), 0)
    free, charged = (
        trained(problem, "option-critic", Budget(episodes=1000), deliberation_cost=cost).summary()[
            "option_length"
        ]
        for cost in (0, 0.02)
    )
    assert charged > 2 * free


def test_backward_replay_carries_a_reward_to_the_start_in_one_episode():
    steps = np.eye(6, k=1)[:5]
    line = sojourn.SMDP.from_arrays(steps, state_index=range(5), reward=[0, 0, 0, 0, 1])
    problem = sojourn.pose(line, terminal=5, discount_factor=0.9)
    budget = sojourn.Budget(episodes=1)
    values = {}
    for replay in (False, True):
        agent = sojourn.QLearning(replay=replay, learning_rate=1, half_life=1e12)
        learner = agent.resolved(problem, budget).learner(problem, 1, budget)
        learner.advance(100)
        values[replay] = learner.tables.q[-learner.steps :]
    assert len(values[True]) > 2 and not values[False][:-1].any()
    assert values[True] == pytest.approx(0.9 ** np.arange(len(values[True]))[::-1])
