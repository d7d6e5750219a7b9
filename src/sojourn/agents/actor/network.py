"""The actor v(i, θ): one hidden layer of tanh units, with linear outputs."""

from collections.abc import Callable

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.labels import coordinates, label
from sojourn.model.smdp import SMDP

Loss = Callable[[Floats], tuple[float, Floats]]
"""From the outputs to a loss and its gradient with respect to them."""


def state_inputs(model: SMDP, *, binary_only: bool) -> Floats:
    """The binary digits of each state's number, counted from 1; and its coordinates if it has any."""
    number = np.arange(1, len(model.states) + 1)
    digits = (number[:, None] >> np.arange(len(number).bit_length()) & 1) * 2.0 - 1
    if binary_only or (points := coordinates(map(label, model.states))) is None:
        return digits
    position = np.array(points)
    return np.hstack(
        [digits, 2 * (position - position.mean(axis=0)) / (position.std(axis=0) + 1e-12)]
    )


class Network:
    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        self.shapes = (inputs + 1, hidden), (hidden + 1, outputs)  # the last rows are the biases

    def initial(self, rng: np.random.Generator) -> Floats:
        inner, outer = (rng.normal(size=shape) / np.sqrt(shape[0]) for shape in self.shapes)
        return np.concatenate([inner.ravel(), 0.05 * outer.ravel()])

    def _layers(self, theta: Floats) -> tuple[Floats, Floats]:
        split = self.shapes[0][0] * self.shapes[0][1]
        return theta[:split].reshape(self.shapes[0]), theta[split:].reshape(self.shapes[1])

    def _forward(self, theta: Floats, inputs: Floats) -> tuple[Floats, Floats]:
        inner, outer = self._layers(theta)
        hidden = np.tanh(inputs @ inner[:-1] + inner[-1])
        return hidden, hidden @ outer[:-1] + outer[-1]

    def outputs(self, theta: Floats, inputs: Floats) -> Floats:
        return self._forward(theta, inputs)[1]

    def loss_and_gradient(self, theta: Floats, inputs: Floats, loss: Loss) -> tuple[float, Floats]:
        hidden, outputs = self._forward(theta, inputs)
        value, output_gradient = loss(outputs)
        hidden_gradient = output_gradient @ self._layers(theta)[1][:-1].T * (1 - hidden**2)
        parts = (
            inputs.T @ hidden_gradient,
            hidden_gradient.sum(0),
            hidden.T @ output_gradient,
            output_gradient.sum(0),
        )
        return value, np.concatenate([part.ravel() for part in parts])
