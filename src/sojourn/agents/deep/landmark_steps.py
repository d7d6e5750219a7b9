"""The latest steps of each move at each landmark, from which options learn and explorers steer.

They are drawn evenly, so a doorway counts as much as the room where the agent spends its time, and memory
is bounded. An explorer expects a move to shift it as it shifted the nearest stored step, and takes the
one that ends furthest from where this search has been. That covers the ground between landmarks, where a
random walk leaves gaps.
"""

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.storage import Checkpoint
from sojourn.experience.landmarks import MOST_LANDMARKS, Landmarks, Visit
from sojourn.spaces.places import distances

_KEPT_AT_A_LANDMARK = 512
_COLUMNS = "ends", "forbidden", "terminated", "harm"
_WHOLLY_NEW = 1.5
"""In steps. Beyond this, a place is no newer for being further away."""


class LandmarkSteps:
    def __init__(self, dimensions: int, moves: int) -> None:
        self.length = max(_KEPT_AT_A_LANDMARK // moves, 16)
        self.written = np.zeros((MOST_LANDMARKS, moves), np.int64)
        self.stale = np.zeros_like(self.written)
        """How many of those written came before this search."""
        shape = *self.written.shape, self.length
        self.ends = np.zeros((*shape, 2, dimensions), np.float32)
        self.forbidden = np.zeros((*shape, 2, moves), bool)
        self.terminated = np.zeros(shape, bool)
        self.harm = np.zeros(shape, np.float32)
        """The share of an option's value that a step took away. All, if it ended without a reward."""

    def add(
        self, visit: Visit, moves: Ints, terminated: Bools, harm: Floats, masks: Bools | None
    ) -> None:
        """`masks` is by copy, end of the step and move."""
        for k, ring in enumerate(zip(visit.landmark.tolist(), moves.tolist(), strict=True)):
            slot = *ring, self.written[ring] % self.length
            self.ends[slot] = visit.before[k], visit.after[k]
            self.terminated[slot], self.harm[slot] = terminated[k], harm[k]
            self.forbidden[slot] = False if masks is None else ~masks[k]
            self.written[ring] += 1

    def keep(self, sources: Ints) -> None:
        """After a merge, landmark k has the steps that `sources[k]` had."""
        for column in (self.written, self.stale, *(vars(self)[name] for name in _COLUMNS)):
            column[: len(sources)] = column[sources]
        self.written[len(sources) :] = self.stale[len(sources) :] = 0

    def sample(
        self, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, Ints, np.ndarray, Bools]:
        """Their ends, their moves, the share of the value ahead that each keeps, and what is forbidden."""
        filled = np.minimum(self.written, self.length).ravel()
        weights = np.sqrt(filled)
        ring = rng.choice(len(filled), count, p=weights / weights.sum())
        landmark, move = np.unravel_index(ring, self.written.shape)
        slots = landmark, move, rng.integers(filled[ring])
        kept = (1 - self.harm[slots]) * ~self.terminated[slots]
        return self.ends[slots], move, kept, self.forbidden[slots]

    def begin_search(self) -> None:
        self.stale[:] = self.written

    def novelty(self, point: np.ndarray, landmarks: Landmarks) -> Floats:
        """For each move from this point, how far it would end from the steps of this search."""
        here = landmarks.apart(point[None]).argmin()
        ends, written = self.ends[here], self.written[here]
        apart = np.linalg.norm(ends[:, :, 0] - point, axis=2)
        apart[np.arange(self.length) >= written[:, None]] = np.inf
        before, after = ends[np.arange(len(ends)), apart.argmin(axis=1)].swapaxes(0, 1)
        expected = point + (after - before) * (written > 0)[:, None]
        there = np.unique(landmarks.apart(expected).argmin(axis=1))
        age = (self.written[there, :, None] - 1 - np.arange(self.length)) % self.length
        fresh = age < (self.written - self.stale)[there, :, None]
        seen = np.vstack([self.ends[there, :, :, 1][fresh], point])
        novelty = np.minimum(distances(expected, seen).min(axis=1), _WHOLLY_NEW)
        return np.where(written > 0, novelty, _WHOLLY_NEW)

    @property
    def _filled(self) -> Bools:
        return np.arange(self.length) < self.written[..., None]

    def export(self) -> Checkpoint:
        columns = {name: vars(self)[name][self._filled] for name in _COLUMNS}
        return columns | {
            "written": self.written.copy(),
            "stale": self.stale.copy(),
            "filled": np.minimum(self.written, self.length),
        }

    def restore(self, saved: Checkpoint) -> None:
        saved = {"stale": 0, "harm": 0} | saved  # which 0.5.0 did not store
        self.written[:], self.stale[:] = saved["written"], saved["stale"]
        for name in _COLUMNS:
            vars(self)[name][self._filled] = saved[name]
