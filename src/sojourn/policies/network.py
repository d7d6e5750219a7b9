"""Trained networks that act, on the CPU, one observation at a time."""

from abc import abstractmethod
from collections.abc import Hashable
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit
from torch import nn

from sojourn.core.arrays import Bools, Floats
from sojourn.core.errors import InputError
from sojourn.core.extras import require
from sojourn.core.storage import Checkpoint
from sojourn.environments.model_env import ModelEnv
from sojourn.environments.task import EnvMaker, Task
from sojourn.model.dynamics import Dynamics
from sojourn.model.smdp import SMDP
from sojourn.networks.acting import NO_OPTION, choose_actions, choose_options
from sojourn.networks.graphs import OptionGraph, PolicyGraph, QGraph
from sojourn.networks.hardware import computing
from sojourn.networks.heads import Heads, OptionNetwork, QNetwork, load_weights
from sojourn.networks.trunks import OwnNetwork
from sojourn.policies.policy import Policy
from sojourn.policies.termination import Termination, chance_by
from sojourn.spaces.description import Action, Info, Observation, Space, describe
from sojourn.spaces.encoding import Decoder, Encoder
from sojourn.spaces.masks import checked_mask

_MOST_BYTES_REMEMBERED, _ENTRY_BYTES = 50_000_000, 300


class NetworkPolicy(Policy):
    """If it was trained on a model, `policy[state]` is the model's own action in that state."""

    def __init__(self, saved: Checkpoint, own: OwnNetwork | None = None) -> None:
        if saved["own_network"] and own is None:
            raise InputError(
                "This policy uses your own network, whose code a run does not store. "
                "Pass it again: run.policy_with(network)."
            )
        self._saved, self.has_own_network = saved, bool(saved["own_network"])
        self.encoder = Encoder(Space.restore(saved["observation_space"]))
        self.decoder = Decoder(Space.restore(saved["action_space"]))
        with torch.random.fork_rng(devices=[]):  # so as not to disturb the user's random numbers
            self.network = self._build(saved, own)
        load_weights(self.network.eval(), saved["weights"])
        self._rng = np.random.default_rng(0)

    @property
    def _spans(self) -> Floats | None:
        """Any will do, since the waves themselves are among the stored weights."""
        has_waves = "trunk.frequencies" in self._saved["weights"]
        return np.ones(self.encoder.features) if has_waves else None

    @property
    def _compact(self) -> bool:
        return "trunk.background" in self._saved["weights"]

    @abstractmethod
    def _build(self, saved: Checkpoint, own: OwnNetwork | None) -> nn.Module: ...

    @abstractmethod
    def _choose(self, outputs: np.ndarray, mask: Bools | None) -> np.ndarray:
        """A batch of one action, in the form that the decoder reads."""

    @abstractmethod
    def values(self, observation: Observation) -> Floats:
        """The discounted return to expect: of each action for DQN, else of each option.

        Under the average criterion they are relative values.
        """

    @abstractmethod
    def _graph(self) -> PolicyGraph:
        """The policy as one module, for export."""

    def _exploration(self) -> dict[str, float]:
        """The random choices that an exported graph leaves to its caller."""
        return {"greedy": True, "epsilon": 0.0, "options": 1, "option_epsilon": 0.0}

    def to_onnx(self, path: str | PathLike[str], *, action_mask: bool | None = None) -> Path:
        """Write the policy as one ONNX file, which acts without Sojourn or PyTorch.

        The file takes a batch of the environment's observations and gives its actions.
        docs/deep.md lists the inputs, the outputs and the metadata.

        Args:
            path: Ends in .onnx, in a folder that exists. Only an earlier export is overwritten.
            action_mask: Whether the file has the input `action_mask`, which it then requires. By
                default it has if the policy was trained on a model with finite actions.

        Returns:
            The path of the file.
        """
        require("onnx", "Exporting a policy")
        from sojourn.networks.onnx_file import write_onnx

        if action_mask is None:
            action_mask = self.layout is not None and not self.decoder.continuous
        if action_mask and self.decoder.continuous:
            raise InputError("This policy's actions are continuous, so they have no action_mask.")
        space = self.decoder.space
        if space.low is None or space.high is None:
            actions = {"action_sizes": space.sizes, "action_starts": space.starts}
        else:
            actions = {"action_low": space.low.tolist(), "action_high": space.high.tolist()}
        write_onnx(Path(path), self._graph(), self._exploration() | actions, masked=action_mask)
        return Path(path)

    def export(self) -> Checkpoint:
        return self._saved

    def stored(self) -> Checkpoint:
        return self._saved

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(seed)

    def act(self, observation: Observation, info: Info | None = None) -> Action:
        mask = (info or {}).get("action_mask")
        if mask is not None and not self.decoder.continuous:
            mask = checked_mask(mask, self.decoder.space)
        return self.decoder.actions(self._choose(self._outputs(observation), mask))[0]

    def _outputs(self, observation: Observation) -> np.ndarray:
        with computing(1), torch.inference_mode():
            return self.network(torch.from_numpy(self.encoder.rows([observation]))).numpy()

    def _actions_in(self, env: ModelEnv, states: list[Hashable]) -> list[object] | None:
        if self.has_own_network:  # it may have noise in it
            return super()._actions_in(env, states)
        return [env.decide(self, state) for state in states]

    def in_environment(self, task: Task) -> Policy:
        learnt = {"observations": self.encoder.space, "actions": self.decoder.space}
        for (name, own), given in zip(learnt.items(), map(describe, task.spaces), strict=True):
            if not own.fits_into(given):
                raise InputError(
                    f"The policy was trained on other {name}: {own.in_words():.200}, where this "
                    f"environment has {given.in_words():.200}."
                )
        return self

    def on_model(
        self, model: SMDP | Dynamics, own_env: EnvMaker | None = None
    ) -> tuple[Policy, EnvMaker]:
        _, make_env = super().on_model(model, own_env)
        repeats = self.deterministic and not self.has_own_network and own_env is None
        return _Remembered(self) if repeats else self, make_env


class QPolicy(NetworkPolicy):
    """Takes the action of the highest value, or with the chance `epsilon` a random one."""

    def __init__(self, saved: Checkpoint, own: OwnNetwork | None = None) -> None:
        super().__init__(saved, own)
        self.epsilon: float = saved["epsilon"]
        self.deterministic = not self.epsilon

    def _build(self, saved: Checkpoint, own: OwnNetwork | None) -> nn.Module:
        return QNetwork(
            self.encoder,
            self.decoder,
            saved["hidden"],
            own,
            spans=self._spans,
            compact=self._compact,
        )

    def _choose(self, outputs: np.ndarray, mask: Bools | None) -> np.ndarray:
        if self.epsilon and self._rng.random() < self.epsilon:
            return choose_actions(0 * outputs, None, mask, self._rng)
        return choose_actions(outputs, None, mask, None)

    def values(self, observation: Observation) -> Floats:
        return self._outputs(observation)[0]

    def _graph(self) -> PolicyGraph:
        return QGraph(self.network, self.encoder, self.decoder)

    def _exploration(self) -> dict[str, float]:
        return super()._exploration() | {"epsilon": self.epsilon}


class OptionNetworkPolicy(NetworkPolicy):
    """Of Option-Critic, and of PPO as its case of one option."""

    network: OptionNetwork
    option = NO_OPTION

    def __init__(
        self, saved: Checkpoint, own: OwnNetwork | None = None, rule: Termination | None = None
    ) -> None:
        super().__init__(saved, own)
        self.rule, self.greedy = rule, bool(saved["greedy"])
        self.option_epsilon: float = 0.0 if self.greedy else saved["option_epsilon"]
        self.centring: float = saved["centring"]
        self.has_options = saved["options"] > 1
        self.deterministic = self.greedy and not self.has_options

    def _build(self, saved: Checkpoint, own: OwnNetwork | None) -> nn.Module:
        return OptionNetwork(
            self.encoder,
            self.decoder,
            saved["hidden"],
            own,
            saved["options"],
            self._spans,
            compact=self._compact,
        )

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.option = NO_OPTION

    def _endings(self, heads: Heads[np.ndarray]) -> Floats:
        learnt = expit(heads.terminations)
        return chance_by(self.rule, learnt, self.network.in_rewards(heads.values))

    def _choose(self, outputs: np.ndarray, mask: Bools | None) -> np.ndarray:
        heads, spreads = self.network.split(outputs), self.network.spreads()
        option, fresh = choose_options(
            heads.values,
            self._endings(heads) if self.has_options else None,
            np.array([self.option]),
            self.option_epsilon,
            self._rng,
        )
        self.option, self.option_is_new = int(option[0]), bool(fresh[0])
        spread = None if spreads is None else spreads[self.option]
        rng = None if self.greedy else self._rng
        return choose_actions(heads.policies[:, self.option], spread, mask, rng)

    def ending_chance(self, observation: Observation) -> float | None:
        if not self.has_options:
            return None
        return float(self._endings(self.network.split(self._outputs(observation)))[0, self.option])

    def values(self, observation: Observation) -> Floats:
        heads = self.network.split(self._outputs(observation))
        return self.network.in_rewards(heads.values[0]) + self.centring

    def _graph(self) -> PolicyGraph:
        # Told by where the method is defined: a rule may leave most chances as they were learnt.
        chance = self.rule.termination_chance if self.rule and self.has_options else None
        if chance and not chance.__module__.startswith("sojourn."):
            raise InputError(
                "This policy cannot be exported: its options end by your own termination_chance, "
                "which is Python code that an ONNX file cannot hold."
            )
        return OptionGraph(self.network, self.encoder, self.decoder, self.centring)

    def _exploration(self) -> dict[str, float]:
        return super()._exploration() | {
            "greedy": self.greedy,
            "options": self.network.options,
            "option_epsilon": self.option_epsilon if self.has_options else 0.0,
        }


class _Remembered(Policy):
    """A network costs ten times a model's step, and a model's states recur."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.decided: dict[tuple[bytes, bytes], Action] = {}

    def act(self, observation: Observation, info: Info | None = None) -> Action:
        mask = (info or {}).get("action_mask", ())
        parts = mask if isinstance(mask, tuple) else [mask]
        seen = (
            np.asarray(observation).tobytes(),
            b"".join(np.asarray(part).tobytes() for part in parts),
        )
        if seen not in self.decided:
            if len(self.decided) * sum(map(len, seen), _ENTRY_BYTES) > _MOST_BYTES_REMEMBERED:
                self.decided.clear()
            self.decided[seen] = self.policy.act(observation, info)
        return self.decided[seen]
