"""The network of the options that lead to landmarks: one trunk, and a head for each landmark."""

import numpy as np
import torch
from torch import Tensor, nn

from sojourn.networks.heads import load_weights, weights_of
from sojourn.networks.trunks import initialise

_WAVES, _HIDDEN = 64, 192
_WAVELENGTHS = 3.0, 60.0
"""In steps: short enough to tell a doorway from the wall beside it, and long enough to span rooms."""
_FIRST_LOGIT = -3.0
_ADVANTAGE_UNIT = 0.3
_BY_HEAD = "weight", "bias"


class ReachNetwork(nn.Module):
    """For a point of `Places`, the logit of E γ^(steps until the landmark), by landmark and action.

    A plain dense layer learns a position's fine detail slowly, so it sees random Fourier features
    (Rahimi and Recht, 2007). A head is a value plus an advantage for each action (Wang et al., 2016),
    since actions differ by only a step in dozens.
    """

    frequencies: Tensor

    def __init__(self, dimensions: int, heads: int, actions: int) -> None:
        super().__init__()
        shortest, longest = _WAVELENGTHS
        wavelengths = shortest * (longest / shortest) ** torch.linspace(0, 1, _WAVES)
        # Across a step in any direction, a wave then turns by 2π / wavelength in the mean square.
        frequencies = torch.randn(dimensions, _WAVES) * torch.pi * 2**0.5 / wavelengths
        self.register_buffer("frequencies", frequencies)
        self.dense = nn.Sequential(
            nn.Linear(2 * _WAVES, _HIDDEN),
            nn.ReLU(inplace=True),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.ReLU(inplace=True),
        )
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                initialise(layer, 2**0.5)
        self.weight = nn.Parameter(torch.zeros(heads, 1 + actions, _HIDDEN))
        self.bias = nn.Parameter(torch.zeros(heads, 1 + actions))
        with torch.no_grad():
            self.bias[:, 0] = _FIRST_LOGIT

    def forward(self, points: Tensor, heads: int) -> Tensor:
        """Of shape (batch, action, head), for the first so many heads."""
        phases = points @ self.frequencies
        features = self.dense(torch.cat([phases.sin(), phases.cos()], dim=1))
        weight, bias = self.weight[:heads].transpose(0, 1), self.bias[:heads].T
        outputs = nn.functional.linear(features, weight.flatten(0, 1), bias.flatten())
        value, advantage = outputs.view(len(points), -1, heads).split([1, len(bias) - 1], dim=1)
        return value + _ADVANTAGE_UNIT * (advantage - advantage.mean(dim=1, keepdim=True))

    @torch.no_grad()
    def copy_heads(self, sources: Tensor) -> None:
        """Head k becomes what head `sources[k]` was."""
        for parameter in (self.weight, self.bias):
            parameter[: len(sources)] = parameter[sources]

    def reach(self, points: np.ndarray, heads: int) -> np.ndarray:
        with torch.inference_mode():
            return self(torch.from_numpy(points), heads).sigmoid().numpy()

    def weights(self, heads: int) -> dict[str, np.ndarray]:
        """A copy, with only the first so many heads."""
        return {
            name: (array[:heads] if name in _BY_HEAD else array).copy()
            for name, array in weights_of(self).items()
        }

    def take_over(self, weights: dict[str, np.ndarray]) -> None:
        """The opposite of `weights`."""
        own = weights_of(self)
        heads = {
            name: np.concatenate([weights[name], own[name][len(weights[name]) :]])
            for name in _BY_HEAD
        }
        load_weights(self, weights | heads)
