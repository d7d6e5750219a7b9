"""Trained networks that act, on the CPU, one observation at a time."""

from typing import Any

import numpy as np
import torch

from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.networks.acting import NO_OPTION, choose_actions, choose_options
from sojourn.networks.hardware import computing
from sojourn.networks.heads import OptionNetwork, QNetwork, load_weights
from sojourn.spaces.description import Space
from sojourn.spaces.encoding import Decoder, Encoder
from sojourn.spaces.masks import checked_mask


class NetworkPolicy:
    """`option` is the one in force, or 0 for an agent without options."""

    def __init__(self, stored: Checkpoint, network: Any = None) -> None:
        if stored["own_network"] and network is None:
            raise InputError(
                "This policy uses your own network, whose code a run does not store. "
                "Pass it again: run.policy_with(network)."
            )
        self.stored, self.option = stored, NO_OPTION
        # Whether the observation alone fixes the action.
        self.flat = stored.get("options", 1) == 1 and stored.get(
            "greedy", not stored.get("epsilon")
        )
        self.encoder = Encoder(Space.restore(stored["observation_space"]))
        self.decoder = Decoder(Space.restore(stored["action_space"]))
        parts = self.encoder, self.decoder, stored["hidden"], network
        with torch.random.fork_rng(
            devices=[]
        ):  # loading must not disturb the user's random numbers
            self.network: Any = (
                OptionNetwork(*parts, stored["options"])
                if "options" in stored
                else QNetwork(
                    *parts, torch.nn.SiLU if stored["kind"] == "actor-network" else torch.nn.ReLU
                )
            )
        load_weights(self.network.eval(), stored["weights"])
        self._rng = np.random.default_rng(0)

    def reset(self, seed: int | None = None) -> None:
        """Call at the start of each episode."""
        self.option = NO_OPTION
        if seed is not None:
            self._rng = np.random.default_rng(seed)

    def _outputs(self, observation: Any) -> np.ndarray:
        with computing(1), torch.inference_mode():
            return self.network(torch.from_numpy(self.encoder.rows([observation]))).numpy()

    def values(self, observation: Any) -> np.ndarray:
        """The discounted return to expect: of each action for DQN, else of each option.

        Under the average criterion they are relative values.
        """
        if self.stored["kind"] == "actor-network":
            raise InputError("This policy is the actor alone, and holds no values.")
        outputs = self._outputs(observation)
        if isinstance(self.network, QNetwork):
            return outputs[0]
        return (
            self.network.in_rewards(self.network.split(outputs).values[0]) + self.stored["centring"]
        )

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        """Pass `info` if the environment gives an action mask."""
        outputs, mask = self._outputs(observation), (info or {}).get("action_mask")
        if mask is not None and not self.decoder.continuous:
            mask = checked_mask(mask, self.decoder.space)
        if isinstance(self.network, QNetwork) and self.decoder.continuous:
            self.option, chosen = 0, outputs
        elif isinstance(self.network, QNetwork):
            epsilon = self.stored["epsilon"]
            self.option, noisy = 0, bool(epsilon) and self._rng.random() < epsilon
            chosen = choose_actions(outputs * (not noisy), None, mask, self._rng if noisy else None)
        else:
            heads, spreads = self.network.split(outputs), self.network.spreads()
            greedy = self.stored["greedy"]
            epsilon = 0.0 if greedy else self.stored["option_epsilon"]
            self.option = int(
                choose_options(heads, np.array([self.option]), epsilon, self._rng)[0][0]
            )
            spread = None if spreads is None else spreads[self.option]
            chosen = choose_actions(
                heads.policies[:, self.option], spread, mask, None if greedy else self._rng
            )
        return self.decoder.actions(chosen)[0]

    __call__ = act
