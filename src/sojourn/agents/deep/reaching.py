"""Options to landmarks, all learnt off-policy from every step, whoever took it:

    Q_k(s,a) → γ U_k(s') (Q_k(s,a) / V_k(s))^0.8          V_k = max_a Q_k, over the allowed actions
    U_k(s')  = 1 on arriving at landmark k, else 0 at a true end, else V_k(s'), less after a penalty

The last factor is advantage learning (Baird, 1999), in logarithms. It leaves the best action's value as it
is and makes the others' shortfall five times as large, so that it outlasts the network's errors. The loss is
the cross-entropy.
"""

import copy

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from sojourn.agents.deep.landmark_steps import LandmarkSteps
from sojourn.agents.deep.optimiser import Optimiser
from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.storage import Checkpoint
from sojourn.experience.landmarks import MOST_LANDMARKS, Landmarks, Visit
from sojourn.networks.acting import FORBIDDEN
from sojourn.networks.hardware import seeded
from sojourn.networks.heads import load_weights, weights_of
from sojourn.networks.reach import ReachNetwork
from sojourn.policies.pilot import ARRIVAL, STEP_DISCOUNT

_BATCH = 128
_BURST = 16
_GAP = 0.8
_LATEST_SHARE = 0.5
_LEARNING_RATE = 1e-3


class ReachLearner:
    """It runs on the CPU, since its network is small and is asked at every step."""

    def __init__(self, dimensions: int, moves: int, seed: int) -> None:
        with seeded(seed):
            self.latest = ReachNetwork(dimensions, MOST_LANDMARKS, moves)
        self.network = copy.deepcopy(self.latest).requires_grad_(False)
        """A running mean of the latest weights. It acts, and gives the targets."""
        self.optimiser = Optimiser(self.latest, max_gradient=10.0)
        self.steps = LandmarkSteps(dimensions, moves)

    def add(
        self, visit: Visit, moves: Ints, terminated: Bools, harm: Floats, masks: Bools | None
    ) -> None:
        if visit.sources is not None:
            self.copy_heads(visit.sources)
            if visit.renumbered is not None:
                self.steps.keep(visit.sources)
        self.steps.add(visit, moves, terminated, harm, masks)

    def copy_heads(self, sources: Ints) -> None:
        """A new option starts as the one to the nearest landmark."""
        for network in (self.latest, self.network):
            network.copy_heads(torch.from_numpy(sources))

    def learn(self, landmarks: Landmarks, rng: np.random.Generator) -> None:
        """One burst of gradient steps."""
        ends, move, *limits = map(torch.from_numpy, self.steps.sample(_BATCH * _BURST, rng))
        columns = ends[:, 0], move, self._targets(landmarks, ends, move, *limits)
        for points, taken, target in zip(*(each.split(_BATCH) for each in columns), strict=True):
            logits = self.latest(points, len(landmarks))[torch.arange(_BATCH), taken]
            loss = binary_cross_entropy_with_logits(logits, target, reduction="sum") / _BATCH
            self.optimiser.descend(loss, _LEARNING_RATE)
        self.optimiser.check()
        for mean, latest in zip(self.network.parameters(), self.latest.parameters(), strict=True):
            mean.lerp_(latest.detach(), _LATEST_SHARE)

    def _targets(
        self,
        landmarks: Landmarks,
        ends: Tensor,
        move: Tensor,
        kept: Tensor,
        forbidden: Tensor,
    ) -> Tensor:
        before, after = ends.unbind(1)
        here, there = (self.network(points, len(landmarks)) for points in (before, after))
        here[forbidden[:, 0]] = there[forbidden[:, 1]] = FORBIDDEN
        ahead = there.amax(dim=1).sigmoid() * kept[:, None]
        ahead[torch.cdist(after, torch.tensor(landmarks.points)) <= ARRIVAL * landmarks.radius] = (
            1.0
        )
        shortfall = logsigmoid(here[torch.arange(len(here)), move]) - logsigmoid(here.amax(dim=1))
        return STEP_DISCOUNT * ahead * (_GAP * shortfall).exp()

    def export(self) -> Checkpoint:
        return {
            "latest": weights_of(self.latest),
            "network": weights_of(self.network),
            "optimiser": self.optimiser.export(),
            "steps": self.steps.export(),
        }

    def restore(self, saved: Checkpoint) -> None:
        load_weights(self.latest, saved["latest"])
        load_weights(self.network, saved["network"])
        self.optimiser.restore(saved["optimiser"])
        self.steps.restore(saved["steps"])

    def inherit(self, weights: dict[str, np.ndarray], steps: Checkpoint) -> None:
        """The other run's goal need not end an episode here. Its hazards are taken to remain."""
        for network in (self.latest, self.network):
            network.take_over(weights)
        self.steps.restore(steps | {"terminated": False})
