"""An environment behaves for Sojourn as it does in its user's hands."""

import threading

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.classic_control import MountainCarEnv
from gymnasium.utils import EzPickle
from gymnasium.wrappers import TransformReward

import sojourn
from sojourn import DQN, PPO, Outcome
from sojourn.api.pose import pose
from sojourn.spaces.description import describe_finite
from sojourn.spaces.masks import checked_mask
from sojourn.spaces.numbering import Numbering
from toys import Counter, Echo
from truth import CASES

MAINTENANCE = CASES / "published" / "tijms_maintenance.csv"
COUNTDOWN = sojourn.Dynamics(
    lambda left, _: Outcome(left - 1, cost=1), actions=lambda left: [0, 1] * (left > 0), start=[5]
)


def train(*arguments, **more):
    return sojourn.train(*arguments, figures=False, **more)


def episode_return(env):
    env.reset()
    return sum(env.step(0)[1] for _ in range(4))


class Held(gym.Wrapper):
    def step(self, action):
        for held in range(1, 3):  # noqa: B007
            observation, _, terminated, truncated, _ = self.env.step(action)
            if terminated or truncated:
                break
        return observation, -held, terminated, truncated, {"duration": held}


class Lock(gym.Env):
    """Opens after 40 right answers in a row, which random play never gives."""

    observation_space, action_space = spaces.Discrete(41), spaces.Discrete(2)
    CODE = np.random.default_rng(1).integers(2, size=41).tolist()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        right = action == self.CODE[self.place]
        self.place = self.place + 1 if right else 0
        opened = self.place == 40
        return self.place, 40.0 * opened - (not right), opened, False, {"duration": 2.0}


@pytest.mark.parametrize("make", [MountainCarEnv, lambda: gym.make("MountainCar-v0")])
def test_mountain_car_with_held_actions_is_episodic(make):
    assert pose(Held(make()), 0).episodic
    estimate = sojourn.evaluate(Held(make()), lambda seen: 2 * (seen[1] > 0), steps=1000)
    assert -140 < estimate.score < -100


def test_an_end_that_random_play_missed_makes_the_evaluation_episodic():
    assert not pose(Lock, 0).episodic
    answers = dict(enumerate(Lock.CODE))
    discounted = sojourn.evaluate(Lock, answers, discount_factor=0.99, steps=100)
    assert discounted.score == pytest.approx(40 * 0.99**78)
    assert sojourn.evaluate(Lock, answers, steps=100).score == 40


def test_an_environment_may_say_that_it_ends():
    class Declared(Lock):
        metadata = {"episodic": True}  # noqa: RUF012

    assert train(Declared, "q-learning", steps=3000).score == 40


class Priced(Counter, EzPickle):
    def __init__(self, price=1):
        Counter.__init__(self)
        EzPickle.__init__(self, price)
        self.price = price

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward * self.price, *rest


class Native(Priced):
    """Its engine cannot be copied, as Box2D's world cannot."""

    def __init__(self):
        super().__init__()
        EzPickle.__init__(self)
        self.engine = {"lock": threading.Lock(), "bonus": 0}

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + self.engine["bonus"], *rest


def edited(kind=Priced):
    env = kind()
    env.price = 10
    return gym.wrappers.TimeLimit(env, 100)


def reading_its_closure():
    inner = Counter()
    return TransformReward(inner, lambda reward: inner.count)


def reading_a_default():
    inner = Counter()
    return TransformReward(inner, lambda reward, env=inner: env.count)


def with_a_memory():
    last = 0

    def change(reward):
        nonlocal last
        last, before = reward, last
        return max(reward - before, 0)

    return TransformReward(Counter(), change)


def in_a_script(source):
    names = {"Counter": Counter, "gym": gym, "__name__": "__main__"}
    exec(source, names)
    return names["env"]


def reading_a_global():
    return in_a_script(
        "def count(): return env.unwrapped.count\n"
        "env = gym.wrappers.TransformReward(Counter(), lambda reward: count())"
    )


@pytest.mark.parametrize(
    ("make", "truth"),
    [
        (edited, 60),
        (lambda: edited(Native), 60),
        (reading_its_closure, 10),
        (reading_a_default, 10),
        (reading_a_global, 10),
        (with_a_memory, 3),
    ],
)
def test_copies_of_an_instance_behave_as_it_does(make, truth):
    env = make()
    assert episode_return(env) == truth
    run = train(env, PPO(envs=3, rollout=8, epochs=1), steps=24)
    assert set(run.metrics["return"]) == {truth} == {run.score}
    sent = cloudpickle.loads(cloudpickle.dumps(pose(env, 0).make_env))
    assert episode_return(sent()) == truth


def test_a_function_that_returns_one_instance():
    env = Counter()
    assert set(train(lambda: env, PPO(envs=3, rollout=8), steps=24).metrics["return"]) == {6}


def test_what_cannot_be_copied_truly_is_refused():
    native = Native()
    native.engine["bonus"] = 1
    with pytest.raises(sojourn.InputError, match="behaves differently"):
        pose(native, 0)
    tied = in_a_script(
        "class Shaped(gym.RewardWrapper):\n"
        "    def reward(self, reward): return env.unwrapped.count\n"
        "env = Shaped(Counter())"
    )
    with pytest.raises(sojourn.InputError, match=r"Shaped\.reward would go on using the original"):
        pose(tied, 0)


def test_numpy_seeds_are_pythons():
    model, seed = sojourn.SMDP.read(MAINTENANCE), np.int64(3)
    for env in (model.to_env(), pose(sojourn.load("four-rooms"), seed).make_env()):
        env.reset(seed=seed)
        assert env.np_random_seed == 3
    one, other = (sojourn.evaluate(Echo, lambda _: 0, steps=50, seed=each) for each in (seed, 3))
    assert one == other


@pytest.mark.parametrize(
    ("space", "mask"),
    [
        (spaces.MultiDiscrete([2, 2], np.int32), ([0, 1], [1, 1])),
        (spaces.MultiDiscrete([3, 2], np.int8, start=[-1, 4]), ([1, 0, 1], [0, 0])),
        (spaces.MultiDiscrete([[2, 2], [1, 3]]), (([0, 1], [1, 1]), ([1], [1, 0, 1]))),
        (spaces.MultiBinary(3), [0, 2, 1]),
        (spaces.MultiBinary(1), [0]),
    ],
)
def test_a_mask_allows_what_gymnasium_samples(space, mask):
    def arrays(part):
        return tuple(map(arrays, part)) if isinstance(part, tuple) else np.array(part, np.int8)

    space.seed(0)
    actions, mask = Numbering(describe_finite(space)), arrays(mask)
    allowed = [actions.action(k) for k in np.flatnonzero(checked_mask(mask, actions.space))]
    assert {each.tobytes() for each in allowed} == {space.sample(mask).tobytes() for _ in range(99)}


class Dials(Echo):
    """Pays the sum of two dials, whose highest settings are ruled out."""

    action_space = spaces.MultiDiscrete([3, 4], np.int32)

    def reset(self, **arguments):
        mask = np.array([1, 1, 0], np.int8), np.array([0, 1, 1, 0], np.int8)
        return super().reset(**arguments)[0], {"action_mask": mask}

    def step(self, action):
        assert action in self.action_space and action[0] < 2 and 0 < action[1] < 3
        return self.shown, float(action.sum()), True, False, {}


@pytest.mark.parametrize(
    "agent", ["q-learning", PPO(learning_rate=0.01), DQN(warmup=50, learning_rate=0.01)], ids=str
)
def test_agents_keep_to_a_mask_in_parts(agent):
    run = train(Dials, agent, steps=1000)
    assert run.score == sojourn.evaluate(Dials, lambda _: (1, 2), steps=10).score == 3
    with pytest.raises(sojourn.InputError, match="mask rules out"):
        sojourn.evaluate(Dials, lambda _: (2, 2), steps=10)


def test_a_models_environment_refuses_a_masked_action():
    env = sojourn.SMDP.read(MAINTENANCE).to_env()
    env.reset(seed=0)
    for action in (env.actions.index("repair"), -3, 3):
        with pytest.raises(sojourn.InputError, match="not allowed"):
            env.step(action)
    env.action_space.seed(0)
    taken = {env.step(env.action_space.sample())[1] for _ in range(1000)}
    assert taken == {0, -5, -7, -10}


@pytest.mark.parametrize(
    ("problem", "agent"),
    [(Counter, "ppo"), (Counter, "dqn"), (COUNTDOWN, sojourn.ActorCritic(envs=4))],
)
def test_deep_agents_stop_at_their_episodes(problem, agent):
    run = train(problem, agent, episodes=3)
    assert run.result["episodes"] == len(run.metrics) == 3
    assert run.result["steps"] == run.metrics["step"].max()


def coin(state, action):
    """Heads costs more under action 1, so that random numbers shared with the policy would show."""
    return [Outcome(0, 0.5, cost=4 * action), Outcome(1, 0.5, cost=1)]


@pytest.mark.parametrize("form", ["mapping", "function", "table", "environment"])
def test_a_mixed_policy_is_drawn_from(form, tmp_path):
    model, mixed = sojourn.Dynamics(coin, actions=[0, 1], start=[0]), {0: 0.25, 1: 0.75}
    (tmp_path / "mixed.csv").write_text(
        "state,action,probability\n0,0,0.25\n0,1,0.75\n1,0,0.25\n1,1,0.75\n"
    )
    policy = {"mapping": {0: mixed, 1: mixed}, "table": "mixed.csv"}.get(form, lambda _: mixed)
    subject = model.to_env() if form == "environment" else model
    estimate = sojourn.evaluate(subject, policy, steps=100)
    assert abs(abs(estimate.score) - 2) < 4 * estimate.score_error < 0.1
    with pytest.raises(sojourn.InputError, match="sum to 1"):
        sojourn.evaluate(subject, lambda _: {0: 0.5, 1: 0.6})


def test_one_draw_of_a_random_object_is_not_certified():
    class Tossing(sojourn.Policy):
        deterministic, rng = True, np.random.default_rng(0)

        def act(self, observation, info=None):
            return int(self.rng.random() < 0.75)

    model = sojourn.SMDP.from_function(coin, actions=[0, 1], start=[0])
    assert Tossing().chain(model) is None
