"""The networks of DQN and Option-Critic: each a trunk with a linear head.

PPO uses Option-Critic's network with one option.
"""

from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError
from sojourn.networks.trunks import OwnNetwork, Trunk, initialise
from sojourn.spaces.encoding import Decoder, Encoder

_FIRST_TERMINATION_LOGIT = -2.0
_OWN_VALUE, _OWN_TERMINATION, _OWN_POLICY = 0.05, 0.5, 0.2
"""The weights of an option's own part of the outputs, beside 1 for the shared part."""
_SCALE_MEMORY = 0.9
"""The decay, at each update, of the running mean and variance of the returns."""

Array = TypeVar("Array", Tensor, np.ndarray)


class QNetwork(nn.Module):
    """One output for each action or axis of a box: DQN's values, or an actor's logits or point."""

    def __init__(
        self,
        encoder: Encoder,
        decoder: Decoder,
        hidden: int,
        own: OwnNetwork | None = None,
        activation: type[nn.Module] = nn.ReLU,
        spans: Floats | None = None,
        *,
        compact: bool = False,
    ) -> None:
        super().__init__()
        self.trunk = Trunk(
            encoder, hidden, own, activation=activation, spans=spans, compact=compact
        )
        self.head = nn.Linear(self.trunk.width, decoder.size)
        initialise(self.head, 0.1)

    def forward(self, rows: Tensor) -> Tensor:
        return self.head(self.trunk(rows))


class Heads(NamedTuple, Generic[Array]):
    """The outputs of an `OptionNetwork`. The first two axes of each are the batch and the option."""

    values: Array
    """Q_Ω, in the network's own units: see `OptionNetwork.in_rewards`."""
    terminations: Array
    """The logits of β."""
    policies: Array
    """The logits of the actions, or the means of continuous ones."""


class OptionNetwork(nn.Module):
    """The value, the termination and the policy of every option.

    One layer holds all three heads, so that acting takes one matrix product and one copy from the GPU.

    An option's outputs are a part that all options share plus a part of its own. Without the shared
    part, the option that is tried most learns fastest, and soon no other is chosen. Adam moves
    every weight about as fast, however few samples bear on it, so the own parts are scaled down. Else
    the options' values differ mostly by noise, which then enters every advantage.

    The values are learnt in standard units that follow the returns, and the layer is rescaled with
    them so that its predictions do not change (van Hasselt et al., 2016). That keeps large returns
    from swamping the policy's gradient in the shared trunk.
    """

    own_shares: Tensor

    def __init__(
        self,
        encoder: Encoder,
        decoder: Decoder,
        hidden: int,
        own: OwnNetwork | None = None,
        options: int = 1,
        spans: Floats | None = None,
        *,
        compact: bool = False,
    ) -> None:
        super().__init__()
        self.trunk = Trunk(encoder, hidden, own, spans=spans, compact=compact)
        self.options = options
        self.width = 2 + decoder.size
        self.head = nn.Linear(self.trunk.width, (options + (options > 1)) * self.width)
        self.log_spread = (
            nn.Parameter(torch.zeros(options, decoder.size)) if decoder.continuous else None
        )
        self.centre, self.unit = 0.0, 1.0
        if options > 1:
            shares = [_OWN_VALUE, _OWN_TERMINATION, *[_OWN_POLICY] * decoder.size]
            self.register_buffer("own_shares", torch.tensor(shares))
            self.register_load_state_dict_pre_hook(_with_own_shares)
        initialise(self.head, 0.01)
        with torch.no_grad():
            self.head.weight[0] = nn.init.orthogonal_(torch.empty(1, self.trunk.width))
            self.head.bias[1] = _FIRST_TERMINATION_LOGIT

    def forward(self, rows: Tensor) -> Tensor:
        """Of shape (batch, options, width): the value, the termination's logit, then the policy."""
        parts = self.head(self.trunk(rows)).view(rows.shape[0], -1, self.width)
        if self.options == 1:
            return parts
        shared, own = parts.split([1, self.options], dim=1)
        return shared.addcmul(own, self.own_shares)

    @staticmethod
    def split(outputs: Array) -> Heads[Array]:
        return Heads(outputs[..., 0], outputs[..., 1], outputs[..., 2:])

    def in_rewards(self, values: np.ndarray) -> np.ndarray:
        """Convert the network's standardised values to units of reward."""
        return self.centre + self.unit * values.astype(float)

    def spreads(self) -> np.ndarray | None:
        """The standard deviations of continuous actions, by option and axis. None for finite ones."""
        return None if self.log_spread is None else self.log_spread.detach().exp().cpu().numpy()

    @torch.no_grad()
    def follow(self, returns: np.ndarray) -> None:
        """Move `centre` and `unit` towards the mean and standard deviation of these returns.

        The unit stays at least 1, so that small returns are not magnified.
        """
        centre = _SCALE_MEMORY * self.centre + (1 - _SCALE_MEMORY) * float(returns.mean())
        variance = _SCALE_MEMORY * self.unit**2 + (1 - _SCALE_MEMORY) * np.mean(
            (returns - centre) ** 2
        )
        unit = max(float(variance) ** 0.5, 1.0)
        self.head.weight[:: self.width] *= self.unit / unit
        self.head.bias[:: self.width] *= self.unit / unit
        self.head.bias[0] += (self.centre - centre) / unit
        self.centre, self.unit = centre, unit

    def get_extra_state(self) -> Tensor:
        return torch.tensor([self.centre, self.unit], dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        self.centre, self.unit = state.tolist()


def _with_own_shares(network: OptionNetwork, weights: dict[str, Tensor], *_: object) -> None:
    """Networks that were stored without them had a half for each."""
    weights.setdefault("own_shares", torch.full((network.width,), 0.5))


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, weights: dict[str, np.ndarray]) -> None:
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    except RuntimeError as error:
        raise InputError(f"The stored weights do not fit this network: {error}") from None
