"""Options to landmarks, all learnt off-policy from every step, whoever took it:

    Q_k(s,a) → γ U_k(s') (Q_k(s,a) / V_k(s))^0.8          V_k = max_a Q_k, over the allowed actions
    U_k(s')  = 1 on arriving at landmark k, else 0 at a true end, else V_k(s')

The last factor is advantage learning (Baird, 1999), in logarithms. It leaves the best action's value as it
is and makes the others' shortfall five times as large, so that it outlasts the network's errors. The loss is
the cross-entropy. Replay keeps the latest steps of each action at each landmark, and draws them
evenly. So a doorway counts as much as the room where the agent spends its time, and memory is bounded.
"""

import copy

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from sojourn.agents.deep.optimiser import Optimiser
from sojourn.core.arrays import Bools, Ints
from sojourn.core.storage import Checkpoint
from sojourn.experience.landmarks import MOST_LANDMARKS, Landmarks, Visit
from sojourn.networks.acting import FORBIDDEN
from sojourn.networks.hardware import seeded
from sojourn.networks.heads import load_weights, weights_of
from sojourn.networks.reach import ReachNetwork
from sojourn.policies.pilot import ARRIVAL, STEP_DISCOUNT

_KEPT_AT_A_LANDMARK = 512
_COLUMNS = "ends", "forbidden", "terminated"
_BATCH = 128
_BURST = 16
_GAP = 0.8
_LATEST_SHARE = 0.5
_LEARNING_RATE = 1e-3


class StepsByLandmark:
    def __init__(self, dimensions: int, actions: int) -> None:
        self.length = max(_KEPT_AT_A_LANDMARK // actions, 16)
        self.written = np.zeros((MOST_LANDMARKS, actions), np.int64)
        shape = *self.written.shape, self.length
        self.ends = np.zeros((*shape, 2, dimensions), np.float32)
        self.forbidden = np.zeros((*shape, 2, actions), bool)
        self.terminated = np.zeros(shape, bool)

    def add(self, visit: Visit, actions: Ints, terminated: Bools, masks: Bools | None) -> None:
        """`masks` is by copy, end of the step and action."""
        for k, ring in enumerate(zip(visit.landmark.tolist(), actions.tolist(), strict=True)):
            slot = *ring, self.written[ring] % self.length
            self.ends[slot] = visit.before[k], visit.after[k]
            self.terminated[slot] = terminated[k]
            self.forbidden[slot] = False if masks is None else ~masks[k]
            self.written[ring] += 1

    def keep(self, sources: Ints) -> None:
        """After a merge, landmark k has the steps that `sources[k]` had."""
        for column in (self.written, self.ends, self.forbidden, self.terminated):
            column[: len(sources)] = column[sources]
        self.written[len(sources) :] = 0

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, Ints, Bools, Bools]:
        filled = np.minimum(self.written, self.length).ravel()
        weights = np.sqrt(filled)
        ring = rng.choice(len(filled), count, p=weights / weights.sum())
        landmark, action = np.unravel_index(ring, self.written.shape)
        slots = landmark, action, rng.integers(filled[ring])
        return self.ends[slots], action, self.terminated[slots], self.forbidden[slots]

    @property
    def _filled(self) -> Bools:
        return np.arange(self.length) < self.written[..., None]

    def export(self) -> Checkpoint:
        columns = {name: vars(self)[name][self._filled] for name in _COLUMNS}
        return columns | {
            "written": self.written.copy(),
            "filled": np.minimum(self.written, self.length),
        }

    def restore(self, saved: Checkpoint) -> None:
        self.written[:] = saved["written"]
        for name in _COLUMNS:
            vars(self)[name][self._filled] = saved[name]


class ReachLearner:
    """It runs on the CPU, since its network is small and is asked at every step."""

    def __init__(self, dimensions: int, moves: int, seed: int) -> None:
        with seeded(seed):
            self.latest = ReachNetwork(dimensions, MOST_LANDMARKS, moves)
        self.network = copy.deepcopy(self.latest).requires_grad_(False)
        """A running mean of the latest weights. It acts, and gives the targets."""
        self.optimiser = Optimiser(self.latest, max_gradient=10.0)
        self.steps = StepsByLandmark(dimensions, moves)

    def add(self, visit: Visit, moves: Ints, terminated: Bools, masks: Bools | None = None) -> None:
        if visit.sources is not None:
            self.copy_heads(visit.sources)
            if visit.renumbered is not None:
                self.steps.keep(visit.sources)
        self.steps.add(visit, moves, terminated, masks)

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
        terminated: Tensor,
        forbidden: Tensor,
    ) -> Tensor:
        before, after = ends.unbind(1)
        here, there = (self.network(points, len(landmarks)) for points in (before, after))
        here[forbidden[:, 0]] = there[forbidden[:, 1]] = FORBIDDEN
        ahead = there.amax(dim=1).sigmoid() * ~terminated[:, None]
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
        """What ended an episode in the other run need not end one here."""
        for network in (self.latest, self.network):
            network.take_over(weights)
        self.steps.restore(steps | {"terminated": False})
