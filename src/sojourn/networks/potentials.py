"""The networks of Actor-Critic on a model: an actor, and a critic for the potentials (relative values)."""

from collections.abc import Callable
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from sojourn.networks.heads import QNetwork
from sojourn.networks.trunks import OwnNetwork, Trunk, initialise
from sojourn.spaces.encoding import Decoder, Encoder

_SPREADS_IN_A_UNIT = 3.0
_MOST_QUADRATIC_FEATURES, _MOST_SOLVED_FEATURES = 512, 36
_RIDGE = 1e-4


class DenseOnCounts(nn.Module):
    """For features without bound, such as queue lengths. It sees each one and its logarithm, unclipped.

    The logarithm tells an empty queue from a short one as clearly as a long one from a longer.
    """

    mean: Tensor
    unit: Tensor

    def __init__(self, features: int, hidden: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(2 * features))
        self.register_buffer("unit", torch.ones(2 * features))
        first, second = nn.Linear(2 * features, hidden), nn.Linear(hidden, hidden)
        for layer in (first, second):
            initialise(layer, 2**0.5)
        self.dense = nn.Sequential(first, nn.SiLU(), second, nn.SiLU())

    @staticmethod
    def _with_logarithms(rows: Tensor) -> Tensor:
        return torch.cat([rows, (rows.abs() + 1).log() * rows.sign()], dim=1)

    def scaled(self, rows: Tensor) -> Tensor:
        return (rows - self.mean[: rows.shape[1]]) / self.unit[: rows.shape[1]]

    def forward(self, rows: Tensor) -> Tensor:
        return self.dense(self.scaled(self._with_logarithms(rows)))

    def observe(self, rows: Tensor) -> None:
        spread, mean = torch.std_mean(self._with_logarithms(rows), dim=0, correction=0)
        plain, logarithms = spread.view(2, -1)
        # A count that has hardly moved yet must not be magnified.
        counts = (rows == rows.round()).all(dim=0) | (plain == 0)
        unit = _SPREADS_IN_A_UNIT * torch.where(counts, plain.clamp(min=1), plain)
        rare = counts & (plain < 1)
        self.mean.copy_(mean)
        self.unit.copy_(torch.cat([unit, torch.where(rare | (logarithms == 0), 0.7, logarithms)]))

    @torch.no_grad()
    def widen(self, rows: Tensor) -> Tensor:
        """Let the units grow with the features, and keep the outputs. Returns the factors."""
        count, first = rows.shape[1], cast("nn.Linear", self.dense[0])
        factors = (2 * self.scaled(rows).square().mean(dim=0).sqrt()).clamp(min=1)
        self.unit[:count] *= factors
        first.weight[:, :count] *= factors
        return factors


def actor_network(
    encoder: Encoder, decoder: Decoder, hidden: int, own: OwnNetwork | None, *, unbounded: bool
) -> QNetwork:
    own = DenseOnCounts(encoder.features, hidden) if unbounded else own
    return QNetwork(encoder, decoder, hidden, own, nn.SiLU)


class ActorAndCritic(nn.Module):
    """Both use SiLU, because potentials such as a queue's are smooth and unbounded.

    If `unbounded`, the critic adds a quadratic form, which is how a queue's potentials grow.
    """

    def __init__(
        self,
        encoder: Encoder,
        decoder: Decoder,
        hidden: int,
        own: OwnNetwork | None = None,
        *,
        unbounded: bool = False,
    ) -> None:
        super().__init__()
        self.actor = actor_network(encoder, decoder, hidden, own, unbounded=unbounded)
        own = DenseOnCounts(encoder.features, hidden) if unbounded else own
        self.trunk = Trunk(encoder, hidden, own, activation=nn.SiLU)
        self.head = nn.Linear(self.trunk.width, 1)
        self.unit, self.quadratic = 1.0, None
        initialise(self.head, 1e-3)
        if unbounded and encoder.features <= _MOST_QUADRATIC_FEATURES:
            self.quadratic = nn.Linear(encoder.features, encoder.features)
            initialise(self.quadratic, 0.0)

    def potentials(self, rows: Tensor) -> Tensor:
        """The critic's estimate for each observation, in multiples of `unit`."""
        value = self.head(self.trunk(rows)).squeeze(1)
        if self.quadratic is None:
            return value
        scaled = self._for_the_quadratic(rows)
        return value + (self.quadratic(scaled) * scaled).sum(dim=1)

    def _for_the_quadratic(self, rows: Tensor) -> Tensor:
        """Small, since Adam moves all the form's many weights at once."""
        return cast("DenseOnCounts", self.trunk.own).scaled(rows) / rows.shape[1]

    @torch.no_grad()
    def solve_outputs(
        self, rows: Tensor, targets: Tensor, misfit: Callable[[Tensor], Tensor]
    ) -> None:
        """Set the critic's last weights, in which it is linear, by least squares.

        Adam's last steps leave errors that are far larger than the differences between actions.
        `misfit` is linear, and turns errors by row into the terms whose squares are summed.
        """
        terms, count = [self.trunk(rows), torch.ones_like(rows[:, :1])], rows.shape[1]
        left, right = torch.triu_indices(count, count, device=rows.device)
        form = self.quadratic if count <= _MOST_SOLVED_FEATURES else None
        if form:
            scaled = self._for_the_quadratic(rows)
            terms += [scaled, *(scaled[:, k:] * scaled[:, k, None] for k in range(count))]
        basis = misfit(torch.cat([*terms, (targets - self.potentials(rows))[:, None]], dim=1))
        products = torch.stack(
            [part.T @ part for part in map(Tensor.double, basis.split(2048))]
        ).sum(0)
        gram, wanted = products[:-1, :-1], products[:-1, -1]
        ridge = torch.diag(_RIDGE * gram.diagonal() + 1e-12 * gram.diagonal().max())
        change = torch.linalg.solve(gram + ridge, wanted).float()
        width = self.trunk.width
        self.head.weight[0] += change[:width]
        self.head.bias.add_(change[width])
        if form:
            form.bias.add_(change[width + 1 : width + 1 + count])
            form.weight[left, right] += change[width + 1 + count :]

    def values(self, features: np.ndarray) -> np.ndarray:
        """The potentials in units of reward. Short slices stay in the processor's cache."""
        rows = torch.from_numpy(features).to(self.head.weight.device)
        with torch.inference_mode():
            values = torch.cat([self.potentials(part) for part in rows.split(2048)])
        return self.unit * values.cpu().numpy().astype(float)

    def observe(self, rows: Tensor) -> None:
        for trunk in (self.trunk, self.actor.trunk):
            if isinstance(trunk.own, DenseOnCounts):
                trunk.own.observe(rows)
            trunk.observe(rows)
            trunk.variance[trunk.variance <= 1e-2] = 1  # a rare feature must not be magnified

    @torch.no_grad()
    def widen(self, rows: Tensor) -> None:
        """Else Adam's steps would shake the outputs ever more as queues grow."""
        if not isinstance(self.trunk.own, DenseOnCounts):
            return
        cast("DenseOnCounts", self.actor.trunk.own).widen(rows)
        factors = self.trunk.own.widen(rows)
        if self.quadratic:
            self.quadratic.weight.mul_(factors.outer(factors))
            self.quadratic.bias.mul_(factors)

    @torch.no_grad()
    def follow(self, values: np.ndarray) -> None:
        """Make the root mean square of `values` the unit, and rescale the outputs to make up for it."""
        unit = float(np.sqrt(np.mean(values**2))) or 1.0
        for layer in filter(None, (self.head, self.quadratic)):
            for parameter in layer.parameters():
                parameter.mul_(min(self.unit / unit, 10))
        self.unit = unit

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.unit, dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        self.unit = state.item()
