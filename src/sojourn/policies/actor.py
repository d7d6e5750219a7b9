"""The policy of Actor-Critic with expectations: the likeliest action, or a point of a box."""

from collections.abc import Hashable, Iterable
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.environments.model_env import ModelEnv
from sojourn.model.dynamics import Dynamics
from sojourn.model.outline import features_of
from sojourn.model.smdp import SMDP
from sojourn.networks.acting import FORBIDDEN, choose_actions
from sojourn.networks.graphs import ActorGraph, ChoicesGraph, PolicyGraph
from sojourn.networks.hardware import computing
from sojourn.networks.heads import load_weights
from sojourn.networks.potentials import ActorAndCritic, actor_network
from sojourn.networks.trunks import OwnNetwork
from sojourn.policies.network import NetworkPolicy
from sojourn.policies.policy import OnArrays
from sojourn.spaces.description import Action, Info, Observation, describe
from sojourn.spaces.encoding import ChoicesDecoder, Decoder, describe_actions
from sojourn.spaces.masks import by_part

_STATES_AT_A_TIME = 4096


def actor_decoder(space: gym.Space[Any]) -> Decoder:
    if isinstance(space, gym.spaces.MultiDiscrete):
        return ChoicesDecoder(describe(space))
    return Decoder(describe_actions(space))


class ActorPolicy(NetworkPolicy):
    deterministic = True

    def _build(self, saved: Checkpoint, own: OwnNetwork | None) -> nn.Module:
        self._own, self._unbounded = own, saved.get("unbounded", False)
        if not self.decoder.continuous and self.decoder.space.shape:
            self.decoder = ChoicesDecoder(self.decoder.space)
        return actor_network(
            self.encoder, self.decoder, saved["hidden"], own, unbounded=self._unbounded
        )

    @cached_property
    def _with_critic(self) -> ActorAndCritic | None:
        """None for a policy that was stored without it."""
        saved = self._saved
        if "critic" not in saved:
            return None
        with torch.random.fork_rng(devices=[]):
            network = ActorAndCritic(
                self.encoder, self.decoder, saved["hidden"], self._own, unbounded=self._unbounded
            )
        actor = {f"actor.{name}": each for name, each in saved["weights"].items()}
        load_weights(network.eval(), saved["critic"] | actor)
        return network

    def act(self, observation: Observation, info: Info | None = None) -> Action:
        if not isinstance(self.decoder, ChoicesDecoder):
            return super().act(observation, info)
        outputs = self._outputs(observation)
        if (mask := (info or {}).get("action_mask")) is not None:
            outputs = np.where(
                np.concatenate(by_part(mask, self.decoder.space)), outputs, FORBIDDEN
            )
        return self.decoder.choices.best(outputs)[0]

    def _choose(self, outputs: np.ndarray, mask: Bools | None) -> np.ndarray:
        return outputs if self.decoder.continuous else choose_actions(outputs, None, mask, None)

    def values(self, observation: Observation) -> Floats:
        raise InputError("This policy is the actor alone, and holds no values.")

    def _graph(self) -> PolicyGraph:
        if isinstance(self.decoder, ChoicesDecoder):
            return ChoicesGraph(self.network, self.encoder, self.decoder)
        return ActorGraph(self.network, self.encoder, self.decoder)

    def decide(
        self, states: Iterable[Hashable] | np.ndarray, model: SMDP | Dynamics | None = None
    ) -> np.ndarray:
        model = (self.env_of(model) if model else self._trained_in).model
        if not (isinstance(model, Dynamics) and model.arrays):
            return super().decide(states, model)
        rows = model.arrays.states.encode(
            states if isinstance(states, np.ndarray) else list(states)
        )
        return model.arrays.shown(self._coded(model, rows)).copy()

    def _actions_in(self, env: ModelEnv, states: list[Hashable]) -> list[object] | None:
        model = env.model
        if self.has_own_network or not (isinstance(model, Dynamics) and model.arrays):
            return super()._actions_in(env, states)
        return list(model.arrays.decode(self._coded(model, model.arrays.states.encode(states))))

    def on_arrays(self, model: Dynamics) -> OnArrays | None:
        if not model.arrays or self.env_of(model).model is not model:
            return None
        return OnArrays(
            partial(self._coded, model), self._with_critic and partial(self._potentials, model)
        )

    def _coded(self, model: Dynamics, states: Ints) -> np.ndarray:
        arrays = model.arrays
        assert arrays
        features = torch.from_numpy(features_of(model, arrays.states.shown(states)))
        with computing(1), torch.inference_mode():
            outputs = torch.cat(
                [self.network(each) for each in features.split(_STATES_AT_A_TIME)]
            ).numpy()
        if arrays.box:
            return np.reshape(self.decoder.actions(outputs), outputs.shape)
        return arrays.choices.best(np.where(arrays.masks(states), outputs, -np.inf))

    def _potentials(self, model: Dynamics, states: Ints) -> Floats:
        assert model.arrays and self._with_critic
        with computing(1):
            return self._with_critic.values(features_of(model, model.arrays.states.shown(states)))
