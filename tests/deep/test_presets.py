"""The two networks for large images."""

import json

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

import sojourn
from sojourn import DQN, PPO, OptionCritic
from sojourn.api.pose import pose
from sojourn.comparison.experiment import experiment_of
from sojourn.comparison.trials import trials_of
from sojourn.core.budget import Budget
from sojourn.networks import convolutions
from sojourn.networks.hardware import computing
from sojourn.networks.trunks import Trunk
from sojourn.spaces.description import describe
from sojourn.spaces.encoding import Encoder
from sojourn.training.plan import plan

GAME = "BreakoutNoFrameskip-v4"
SMALL = {"hidden": 16, "envs": 2, "threads": 1}


class Speck(gym.Env):
    """One dim pixel in bright scenery, in the first corner or the last, shows the action that pays."""

    observation_space = spaces.Box(0, 255, (41, 53), np.uint8)
    action_space = spaces.Discrete(2)
    scenery = np.random.default_rng(0).integers(200, size=(41, 53), dtype=np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.corner, picture = int(self.np_random.integers(2)), self.scenery.copy()
        picture[-self.corner, -self.corner] += 40
        return picture, {}

    def step(self, action):
        return self.scenery, float(action == self.corner), True, False, {}


def train(agent, steps=64, **more):
    return sojourn.train(Speck, agent, steps=steps, figures=False, **more)


def filters(run):
    weights = run.policy.export()["weights"]
    return [len(array) for array in weights.values() if array.ndim == 4]


def preset(agent, problem=Speck):
    return plan(pose(problem, 0), agent, Budget(10_000)).agent.preset


@pytest.mark.parametrize("side", [36, 41, 48, 49, 64, 84, 96, 160, 210])
def test_the_compact_network_sees_every_pixel(side):
    layers, image = (
        convolutions.compact(1, side, 37),
        torch.ones(1, 1, side, 37, requires_grad=True),
    )
    for parameter in layers.parameters():
        torch.nn.init.ones_(parameter)
    features = layers(image)
    features.sum().backward()
    assert features.shape == (1, 32, 6, 6) and image.grad.min() > 0


@pytest.mark.parametrize(
    "agent", [PPO(greedy=True, envs=4), DQN(warmup=100, batch_size=16, train_every=32)]
)
def test_a_speck_stands_out_from_the_scenery(agent):
    run = train(agent.changed(threads=1), steps=1000)
    assert filters(run) == [16, 32] and run.score > 0.95


class Mask(Speck):
    """The same in a picture of 0s and 1s, which is blank after each step."""

    observation_space = spaces.Box(0, 1, (41, 53), bool)
    scenery = np.zeros((41, 53), bool)

    def reset(self, *, seed=None, options=None):
        gym.Env.reset(self, seed=seed)
        self.corner, picture = int(self.np_random.integers(2)), self.scenery.copy()
        picture[20 * self.corner : 20 * self.corner + 8, :8] = True
        return picture, {}


def test_a_mask_is_learnt_from_as_a_bright_picture_is():
    def brightened():
        space = spaces.Box(0, 255, (41, 53), np.uint8)
        return gym.wrappers.TransformObservation(Mask(), lambda seen: np.uint8(255) * seen, space)

    mask, bright = (
        sojourn.train(each, PPO(**SMALL), steps=128, figures=False).policy.values(
            each().reset(seed=0)[0]
        )
        for each in (Mask, brightened)
    )
    assert mask == pytest.approx(bright, abs=1e-4)


def test_the_divisor_of_bytes_rises_to_255_and_stays():
    encoder = Encoder(describe(Speck.observation_space))
    trunk, peaks = Trunk(encoder, 8), []
    for brightest in (0, 5, 2, 140, 5):
        trunk.observe(torch.full((2, encoder.width), brightest, dtype=torch.uint8))
        peaks.append(trunk.peak.item())
    assert peaks == [1, 5, 5, 255, 255]


def test_dqn_standardises_the_numbers_beside_a_picture():
    def with_fuel():
        space = spaces.Dict(picture=Speck.observation_space, fuel=spaces.Box(0, 900, (1,)))
        return gym.wrappers.TransformObservation(
            Speck(), lambda seen: {"picture": seen, "fuel": np.float32([700])}, space
        )

    run = sojourn.train(with_fuel, DQN(**SMALL), steps=64, figures=False)
    assert run.policy.export()["weights"]["trunk.mean"] == pytest.approx([700])


@pytest.mark.parametrize("agent", [DQN(), PPO(), OptionCritic(), OptionCritic(options="auto")])
def test_the_default_follows_the_device(agent, monkeypatch):
    for has_gpu, expected in ((False, "compact"), (True, "paper")):
        monkeypatch.setattr(torch.cuda, "is_available", lambda found=has_gpu: found)
        assert preset(agent) == expected
        assert (
            preset(agent.on_device("cpu")) == preset(agent.changed(preset="compact")) == "compact"
        )
        assert preset(agent.on_device("cuda")) == preset(agent.changed(preset="paper")) == "paper"


def test_as_published_has_the_papers_network_only_where_there_are_large_images():
    assert preset(OptionCritic.as_published()) == "paper"
    assert preset(OptionCritic.as_published(), sojourn.load("CartPole-v1")) is None
    with pytest.raises(sojourn.InputError, match=r"'preset' has no effect .* 36×36"):
        preset(PPO(preset="compact"), sojourn.load("CartPole-v1"))
    with pytest.raises(sojourn.InputError, match="preset=compact"):
        preset(PPO(preset="compact", network=torch.nn.Flatten))


@pytest.mark.parametrize("kind", [PPO, DQN])
def test_a_run_that_names_no_preset_resumes_with_the_papers_network(kind):
    path = train(kind(preset="paper", **SMALL)).path
    manifest = json.loads((path / "run.json").read_text())
    del manifest["settings"]["preset"]
    (path / "run.json").write_text(json.dumps(manifest))
    assert filters(sojourn.resume(path, steps=128, problem=Speck)) == [32, 64, 64]


@pytest.mark.parametrize(("first", "other"), [("paper", None), ("compact", "paper")])
def test_an_inherited_network_keeps_its_preset(first, other):
    earlier = train(OptionCritic(preset=first, **SMALL))
    later = train(OptionCritic(preset=other, envs=2), options_from=earlier, seed=1)
    assert later.manifest.settings["preset"] == first and filters(later) == filters(earlier)


def test_the_background_is_the_scenery_in_every_frame_of_a_stack():
    learner = plan(pose(sojourn.load(GAME), 0), PPO(**SMALL), Budget(64)).build(0)
    learner.advance(64)
    background = learner.network.trunk.background.permute(2, 0, 1).numpy()
    frames = learner.batch.observations.reshape(-1, 4, 84, 84)
    assert np.mean(frames > 0) > 0.2 and np.mean(frames != background) < 0.03


def test_bytes_and_floats_give_the_same_features():
    image = spaces.Box(0, 255, (4, 37, 45), np.uint8, seed=0)
    seen = spaces.Dict(image=image, speed=spaces.Box(0, 1, (3,)), seed=0)
    encoder = Encoder(describe(seen))
    rows, trunk = encoder.rows([seen.sample() for _ in range(5)]), Trunk(encoder, 8, compact=True)
    trunk.gauge_bytes(torch.from_numpy(rows))
    trunk.take_as_background(torch.from_numpy(rows))
    with torch.no_grad():
        fast, plain = (trunk(torch.from_numpy(each)) for each in (rows, encoder.as_floats(rows)))
    assert fast.std(0).max() > 0.1 and fast.numpy() == pytest.approx(plain.numpy(), abs=1e-4)


@pytest.mark.parametrize(("shape", "top"), [((84, 84), 255), ((37, 45), 255), ((100, 64), 7)])
def test_leaving_out_the_patches_that_match_the_background_changes_no_value_or_gradient(shape, top):
    space, rng = spaces.Box(0, top, (4, *shape), np.uint8, seed=0), np.random.default_rng(0)
    encoder = Encoder(describe(space))
    rows, trunk = encoder.rows([space.sample()] * 6), Trunk(encoder, 8, compact=True)
    trunk.gauge_bytes(torch.from_numpy(rows))
    trunk.take_as_background(torch.from_numpy(rows))
    rows[1:, [0, -1, *rng.integers(rows.shape[1], size=20)]] = rng.integers(top + 1, size=(5, 22))
    torch.nn.init.normal_(trunk.convolutions[0].bias, std=0.1)
    found = []
    for each in (rows, encoder.as_floats(rows)):
        features = trunk(torch.from_numpy(each))
        found.append(
            [features, *torch.autograd.grad(features.square().sum(), [*trunk.parameters()])]
        )
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-4)


def test_workers_with_a_gpu_train_the_network_that_the_comparison_chose(monkeypatch):
    asked = experiment_of({"problems": [Speck], "agents": ["ppo"], "seeds": 1, "steps": 64}, {})
    (trial,) = trials_of(asked, here=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert preset(cloudpickle.loads(trial.agent)) == trial.basis.settings["preset"] == "compact"


def test_denormals_stay_flushed_after_an_inner_block():
    tiny = torch.tensor(1e-37)
    with computing(1):
        with computing(1):
            pass
        assert tiny / 1000 == 0
    assert tiny / 1000 > 0
