"""Default settings by the kind of observation: vectors, small grids such as MinAtar's, large images."""

from typing import Any

from gymnasium import spaces

from sojourn.problems.problem import Problem
from sojourn.spaces.encoding import Kind

_STEPS: dict[Kind, int] = {"vector": 100_000, "grid": 3_000_000, "image": 10_000_000}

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
_CONTINUOUS = {"rollout": 128, "epochs": 10, "batch_size": 64, "trace_decay": 0.8}
_WITHOUT_END = {
    "envs": 16,
    "rollout": 128,
    "batch_size": 256,
    "epochs": 4,
    "learning_rate": 3e-3,
    "trace_decay": 0.7,
    "entropy": 0.01,
}
_EXPECTED = {
    "expectations": True,
    "envs": 64,
    "rollout": 128,
    "batch_size": 256,
    "epochs": 4,
    "learning_rate": 5e-3,
    "trace_decay": 0.97,
    "hidden": 64,
    "max_gradient": 1.0,
    "exploration": 0.2,
}
_OWN: dict[str, dict[str, Any]] = {
    "option-critic": {"update": "clipped", "deliberation_cost": "auto", "option_epsilon": 0.1},
    "actor-critic": {"expectations": False},
}
_DQN: dict[Kind, dict[str, Any]] = {
    "vector": {
        "envs": 8,
        "buffer_size": 100_000,
        "warmup": 1000,
        "train_every": 128,
        "gradient_steps": 16,
        "target_every": 512,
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


def deep_steps(family: str, kind: Kind, *, expected: bool) -> int:
    if family == "actor-critic" and kind == "vector":
        return 500_000 if expected else 300_000
    return _STEPS[kind]


def deep_defaults(family: str, kind: Kind, problem: Problem, *, expected: bool) -> dict[str, Any]:
    if expected:
        return _COMMON | _EXPECTED
    if family == "dqn":
        return _COMMON | {"max_gradient": 10.0, "double": True} | _DQN[kind]
    on_policy = _COMMON | {"max_gradient": 0.5, "clip": 0.2, "value_weight": 0.5} | _ON_POLICY[kind]
    if kind == "vector" and not problem.episodic:
        on_policy |= _WITHOUT_END
    elif kind == "vector" and isinstance(problem.spaces[1], spaces.Box):
        on_policy |= _CONTINUOUS
    return on_policy | _OWN.get(family, {})
