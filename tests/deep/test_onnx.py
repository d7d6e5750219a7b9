"""An exported policy, run by onnxruntime, answers as the policy does."""

import json
import logging
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from gymnasium import spaces

import queues
import sojourn
from sojourn import DQN, PPO, ActorCritic, InputError, OptionCritic
from sojourn.core import extras
from sojourn.spaces.description import part_at
from sojourn.spaces.masks import checked_mask
from truth import CASES

SMALL = {"envs": 2, "rollout": 8, "hidden": 8, "threads": 1}
VECTOR, THREE = spaces.Box(-5, 9, (4,)), spaces.Discrete(3, start=-1)


class Noise(gym.Env):
    """Random observations and rewards, in any spaces."""

    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(1000)))
        return self.observation_space.sample(), {}

    def step(self, action):
        reward, over = self.np_random.normal(30, 10), bool(self.np_random.random() < 0.2)
        return self.observation_space.sample(), reward, over, False, {}


def trained(agent, observations=VECTOR, actions=THREE):
    """With a random head, since after so few steps all actions and options would be alike."""
    run = sojourn.train(lambda: Noise(observations, actions), agent, steps=32, figures=False)
    policy = run.policy
    with torch.no_grad():
        policy.network.head.weight.normal_(generator=torch.Generator().manual_seed(0))
    return policy


def samples(space, count=12):
    space.seed(0)
    return [space.sample() for _ in range(count)]


class Exported:
    def __init__(self, policy, **keywords):
        path = policy.to_onnx("policy.onnx", **keywords)
        onnx.checker.check_model(path, full_check=True)
        self.session = onnxruntime.InferenceSession(path)
        self.inputs = {each.name: each.type for each in self.session.get_inputs()}
        stored = self.session.get_modelmeta().custom_metadata_map
        self.metadata = {key: json.loads(text) for key, text in stored.items()}
        for each in self.session.get_inputs() + self.session.get_outputs():
            assert each.shape[0] == "batch"

    def __call__(self, observations, masks=None):
        feed = {} if masks is None else {"action_mask": np.array(masks, np.int8)}
        for name in self.inputs.keys() - {"action_mask"}:
            keys = [int(key) if key.isdigit() else key for key in name.split(".")[1:]]
            feed[name] = [part_at(each, keys) for each in observations]
        names = [each.name for each in self.session.get_outputs()]
        return dict(zip(names, self.session.run(None, feed), strict=True))


def close(expected):
    return pytest.approx(np.array(expected), rel=1e-4, abs=1e-4)


def agrees(policy, exported, observations, masks=None):
    """Check the likeliest actions and the values of a policy without options."""
    policy.greedy, policy.epsilon = True, 0.0
    whole = masks and [checked_mask(mask, policy.decoder.space) for mask in masks]
    infos = [{"action_mask": mask} for mask in masks or [None] * len(observations)]
    outputs, actions = exported(observations, whole), list(map(policy.act, observations, infos))
    assert outputs["action"] == close(actions)
    assert outputs["action"].dtype == np.array(actions).dtype
    assert exported(observations[:1], whole and whole[:1])["action"] == close(actions[:1])
    if "values" in outputs:
        assert outputs["values"] == close(list(map(policy.values, observations)))
    return outputs


def test_dqn_on_cartpole_in_one_clean_file(capfd):
    policy = sojourn.train("CartPole-v1", DQN(warmup=50), steps=200, figures=False).policy
    observations = [gym.make("CartPole-v1").reset(seed=seed)[0] for seed in range(9)]
    before, random_state = set(Path().iterdir()), torch.get_rng_state()
    capfd.readouterr()
    with warnings.catch_warnings(record=True, action="always") as caught:
        exported = Exported(policy)
    assert not caught and capfd.readouterr() == ("", "") and not logging.root.manager.disable
    assert torch.equal(random_state, torch.get_rng_state())
    assert set(Path().iterdir()) - before == {Path("policy.onnx")}
    content = Path("policy.onnx").read_bytes()
    assert b".py" not in content and b"pkg.torch" not in content
    assert exported.inputs == {"observation": "tensor(float)"}
    assert list(agrees(policy, exported, observations)) == ["action", "values"]
    assert exported.metadata == {
        "greedy": True,
        "epsilon": 0,
        "options": 1,
        "option_epsilon": 0,
        "action_sizes": [2],
        "action_starts": [0],
    }


def test_ppo_samples_with_the_exported_probabilities():
    seen = spaces.Discrete(5, start=-2)
    policy = trained(PPO(greedy=False, **SMALL), seen)
    exported, drawn = Exported(policy), np.array([policy.act(1) for _ in range(1500)])
    assert exported.metadata["greedy"] is False
    shares = np.bincount(drawn + 1, minlength=3) / len(drawn)
    assert exported([1])["probabilities"][0] == pytest.approx(shares, abs=0.04)
    assert list(agrees(policy, exported, samples(seen))) == ["action", "probabilities", "values"]


def test_a_box_is_scaled_and_clipped():
    low, high = np.array([[10, -np.inf], [-1, 0]]), np.array([[20, np.inf], [1, 0.5]])
    seen = spaces.Box(-5, 9, (4,), np.float64)
    policy = trained(PPO(greedy=False, **SMALL), seen, spaces.Box(low, high, dtype=np.float64))
    exported, observations = Exported(policy), samples(seen)
    assert exported.metadata["action_low"] == [10, None, -1, 0]
    outputs = exported(observations)
    policy.reset(seed=1)
    noise = np.random.default_rng(1).standard_normal((12, 2, 2), np.float32)
    drawn = np.clip(outputs["mean"] + outputs["spread"] * noise, low, high)
    assert drawn == close(list(map(policy.act, observations)))
    assert (agrees(policy, exported, observations)["action"] != outputs["mean"]).any()
    with pytest.raises(InputError, match="continuous"):
        policy.to_onnx("policy.onnx", action_mask=True)


def test_multidiscrete_with_starts_and_a_mask():
    seen = spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, -1], [0, 5]])
    policy = trained(PPO(**SMALL), seen, spaces.MultiDiscrete([3, 2], np.int32, start=[-1, 7]))
    masks = [(np.int8(np.arange(3) != k % 3), np.int8([k % 2, 1])) for k in range(12)]
    outputs = agrees(policy, Exported(policy, action_mask=True), samples(seen), masks)
    allowed = [np.outer(*mask).ravel() for mask in masks]
    assert np.array_equal(outputs["probabilities"] > 0, allowed)


class OwnAdvantage(OptionCritic):
    def termination_advantage(self, usual, values):
        return usual + 1


@pytest.mark.parametrize("actions", [THREE, spaces.Box(0, 4, (2,))], ids=["finite", "box"])
def test_options(actions):
    policy = trained(OwnAdvantage(form="deep", options=3, greedy=True, **SMALL), actions=actions)
    policy.centring, finite = 1e6, actions is THREE
    exported, observations = Exported(policy, action_mask=finite), samples(VECTOR, 40)
    masks = [np.arange(3) != k % 3 for k in range(40)]
    outputs, followed = exported(observations, masks if finite else None), set()
    assert exported.metadata["options"] == 3
    for k, observation in enumerate(observations):
        action = policy.act(observation, {"action_mask": masks[k]})
        followed.add(option := policy.option)
        assert outputs["action"][k, option] == close(action)
        assert outputs["termination"][k, option] == close(policy.ending_chance(observation))
        assert outputs["values"][k] == pytest.approx(policy.values(observation), abs=1e-3)
        assert not policy.option_is_new or option == outputs["values"][k].argmax()
    assert len(followed) > 1


def test_an_own_termination_chance_is_refused_even_if_it_seldom_differs():
    class Impatient(OptionCritic):
        def termination_chance(self, learnt, values):
            return learnt if values.max() < 1e9 else 1.0

    with pytest.raises(InputError, match="your own termination_chance"):
        trained(Impatient(form="deep", **SMALL)).to_onnx("policy.onnx")


def test_actor_critic_on_a_model_takes_its_mask():
    model = sojourn.SMDP.read(CASES / "published" / "tijms_maintenance.csv")
    policy = sojourn.train(model, ActorCritic(envs=8, rollout=8), steps=128, figures=False).policy
    env = policy.env_of(model)
    masks = [env.info(env.choices(state))["action_mask"] for state in model.states]
    outputs = agrees(policy, Exported(policy), list(map(env.observe, model.states)), masks)
    assert list(outputs) == ["action", "probabilities"]


def test_actor_critic_with_a_box():
    model = queues.queues((0.7, 1.2))
    policy = sojourn.train(model, ActorCritic(envs=8, rollout=8), steps=128, figures=False).policy
    observations = list(np.float32([[0, 0], [3, 1], [2, 9]]))
    assert list(agrees(policy, Exported(policy), observations)) == ["action"]


@pytest.mark.parametrize(
    ("shape", "dtype", "high"),
    [((4, 84, 84), np.uint8, 255), ((2, 40, 40, 3), np.uint8, 255), ((10, 10, 4), bool, 1)],
    ids=["atari", "colour-stack", "minatar"],
)
def test_images(shape, dtype, high):
    seen = spaces.Box(0, high, shape, dtype)
    policy = trained(DQN(warmup=16, buffer_size=64, hidden=8, threads=1), seen)
    exported = Exported(policy)
    assert exported.inputs == {"observation": f"tensor({np.dtype(dtype)})"}
    assert exported.metadata["epsilon"] == policy.epsilon
    agrees(policy, exported, samples(seen))


def test_a_dict_has_an_input_for_each_part_but_text():
    seen = spaces.Dict(
        direction=spaces.Discrete(4, start=1),
        image=spaces.Box(0, 9, (7, 7, 3), np.uint8),
        mission=spaces.Text(5),
        rest=spaces.Tuple([spaces.MultiBinary(3), spaces.Box(-1, 1, ())]),
    )
    policy = trained(PPO(**SMALL), seen, spaces.MultiBinary(2))
    exported = Exported(policy)
    parts = "direction", "image", "rest.0", "rest.1"
    assert set(exported.inputs) == {f"observation.{part}" for part in parts}
    agrees(policy, exported, samples(seen))


class Own(torch.nn.Module):
    def __init__(self, change):
        super().__init__()
        self.change, self.layer = change, torch.nn.Linear(4, 6)

    def forward(self, batch):
        return self.layer(self.change(batch))


@pytest.mark.parametrize(
    "change",
    [lambda x: x - x.mean(1, keepdim=True), lambda x: x.view(len(x), -1)],
    ids=["mean", "len"],
)
def test_an_own_network(change):
    policy = trained(PPO(network=Own(change), envs=2, rollout=8), actions=spaces.Box(0, 4, (2,)))
    agrees(policy, Exported(policy), samples(VECTOR))


def test_an_own_network_that_torch_cannot_export(capfd):
    policy = trained(PPO(network=Own(lambda x: x if x.sum() > 0 else -x), envs=2, rollout=8))
    capfd.readouterr()
    with pytest.raises(InputError, match=r"cannot export.*[Dd]ata-dependent"):
        policy.to_onnx("policy.onnx")
    assert capfd.readouterr() == ("", "") and not list(Path().glob("*policy.onnx*"))


def test_only_an_earlier_export_is_overwritten(monkeypatch):
    policy = trained(PPO(**SMALL))
    assert (
        policy.to_onnx("policy.onnx") == policy.to_onnx(Path("policy.onnx")) == Path("policy.onnx")
    )
    foreign = onnx.ModelProto(producer_name="pytorch").SerializeToString()
    for content in (b"", b"my notes", foreign):
        Path("other.onnx").write_bytes(content)
        with pytest.raises(InputError, match="already exists"):
            policy.to_onnx("other.onnx")
        assert Path("other.onnx").read_bytes() == content
    Path("folder.onnx").mkdir()
    refusals = {"folder.onnx": "already exists", "p.pt": "must end in", "no/p.onnx": "not exist"}
    for path, refusal in refusals.items():
        with pytest.raises(InputError, match=refusal):
            policy.to_onnx(path)
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"sojourn\[onnx\]"):
        policy.to_onnx("policy.onnx")
