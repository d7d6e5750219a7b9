"""Default settings by the kind of observation: vectors, small grids such as MinAtar's, large images."""

from typing import Any, Literal

from sojourn.envs.encoding import Encoder

Kind = Literal["vector", "grid", "image"]
LARGE_IMAGE = 36
"""The shortest side that the Atari network can take."""

STEPS: dict[Kind, int] = {"vector": 100_000, "grid": 3_000_000, "image": 10_000_000}

_COMMON = {"device": "auto", "precision": "auto", "network": None, "clip_rewards": False}
_ON_POLICY: dict[Kind, dict[str, Any]] = {
    "vector": {
        "envs": 8,
        "rollout": 32,
        "batch_size": 128,
        "epochs": 8,
        "learning_rate": 1e-3,
        "trace_decay": 0.9,
        "entropy": 0.001,
        "hidden": 64,
        "greedy": True,
    },
    "grid": {
        "envs": 64,
        "rollout": 32,
        "batch_size": 256,
        "epochs": 3,
        "learning_rate": 2e-3,
        "trace_decay": 0.9,
        "entropy": 0.01,
        "hidden": 128,
        "greedy": False,
    },
    "image": {
        "envs": 16,
        "rollout": 64,
        "batch_size": 256,
        "epochs": 3,
        "learning_rate": 5e-4,
        "trace_decay": 0.95,
        "entropy": 0.01,
        "hidden": 512,
        "greedy": False,
        "clip": 0.1,
    },
}
_OPTIONS = {"update": "clipped", "deliberation_cost": 0.02, "option_epsilon": 0.1}
_DQN: dict[Kind, dict[str, Any]] = {
    "vector": {
        "envs": 8,
        "buffer_size": 100_000,
        "warmup": 1000,
        "train_every": 64,
        "gradient_steps": 16,
        "target_every": 256,
        "batch_size": 128,
        "learning_rate": 1e-3,
        "lookahead": 5,
        "epsilon": 0.02,
        "exploration": 0.2,
        "hidden": 128,
    },
    "grid": {
        "envs": 16,
        "buffer_size": 100_000,
        "warmup": 5000,
        "train_every": 16,
        "gradient_steps": 1,
        "target_every": 2000,
        "batch_size": 128,
        "learning_rate": 1e-3,
        "lookahead": 3,
        "epsilon": 0.02,
        "exploration": 0.1,
        "hidden": 128,
    },
    "image": {
        "envs": 8,
        "buffer_size": 500_000,
        "warmup": 20_000,
        "train_every": 8,
        "gradient_steps": 1,
        "target_every": 4000,
        "batch_size": 64,
        "learning_rate": 2e-4,
        "lookahead": 3,
        "epsilon": 0.01,
        "exploration": 0.1,
        "hidden": 512,
    },
}


def kind_of(encoder: Encoder) -> Kind:
    if encoder.image is None:
        return "vector"
    return "image" if sorted(encoder.image_shape)[-2] >= LARGE_IMAGE else "grid"


def deep_defaults(family: str, kind: Kind) -> dict[str, Any]:
    if family == "dqn":
        return _COMMON | {"max_gradient": 10.0, "double": True} | _DQN[kind]
    on_policy = _COMMON | {"max_gradient": 0.5, "clip": 0.2, "value_weight": 0.5} | _ON_POLICY[kind]
    return on_policy | (_OPTIONS if family == "option-critic" else {})
