"""Visit counts for vectors and images, over landmarks that grow with what has been seen.

An observation that lies further than `radius` from every landmark becomes one, and each visit counts
for the nearest. The radius starts at three steps. When the landmarks pass their limit it grows by a
quarter, and those that are then too close are merged. Counting visits is the idea of Liu et al. (2021),
who give no rule for images; this one is ours.
"""

from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.storage import Checkpoint
from sojourn.experience.batch import Step
from sojourn.spaces.encoding import Encoder
from sojourn.spaces.places import Places, Sketch, distances

MOST_LANDMARKS = 256
GAUGING_STEPS = 512
"""The first steps, which only show how long a step is."""
_RADIUS = 3.0
_GROWTH = 1.25


class Visit(NamedTuple):
    """One step of each copy of the environment."""

    before: np.ndarray
    after: np.ndarray
    """Points of `Places`."""
    sketches: np.ndarray
    landmark: Ints
    """The sketches of `after`, and the landmarks nearest to it."""
    sources: Ints | None
    """If the landmarks have changed: for each, the earlier one that it is, or that is nearest to it."""
    renumbered: Ints | None
    """If some were merged: for each earlier one, the one that stands for it now."""


def arrivals(observations: np.ndarray, step: Step) -> np.ndarray:
    """The rows that a step led to, before any copy was reset."""
    if not step.last:
        return observations
    rows = observations.copy()
    for copy, (row, _) in step.last.items():
        rows[copy] = row
    return rows


class Landmarks:
    def __init__(self, encoder: Encoder) -> None:
        self.sketch = Sketch(encoder)
        self.places: Places | None = None
        self.radius, self.merged = _RADIUS, False
        self.points = np.zeros((0, 0), np.float32)
        self.sketches = self.sketch(np.zeros((1, encoder.width), encoder.dtype))[:0]
        """What each landmark looks like."""
        self.visits: Floats = np.zeros(0)
        self.first_row = np.zeros(encoder.width, encoder.dtype)
        self._gauging = np.zeros((2, 0, self.sketches.shape[1]), np.float32)
        self._last_arrivals = self.first_row, self.sketches
        """Most steps start where the last ended, and an image is costly to sketch."""

    def __len__(self) -> int:
        return len(self.visits)

    def apart(self, points: np.ndarray) -> np.ndarray:
        """From each point to each landmark, in radii."""
        return distances(points, self.points) / self.radius

    def visit(self, rows: np.ndarray, next_rows: np.ndarray) -> Visit | None:
        """Count these steps. None while their length is still being gauged."""
        last_rows, last_sketches = self._last_arrivals
        ends = np.stack(
            [last_sketches if rows is last_rows else self.sketch(rows), self.sketch(next_rows)]
        )
        self._last_arrivals = next_rows, ends[1]
        if self.places is None:
            if not self._gauging.size:
                self.first_row = rows[0].copy()
            self._gauging = np.concatenate([self._gauging, ends], axis=1)
            if self._gauging.shape[1] >= GAUGING_STEPS:
                self._gauge()
            return None
        before, after = self.places.of_sketches(ends)
        apart, sources, renumbered = distances(after, self.points), None, None
        if apart.min(axis=1).max() > self.radius:
            earlier = self.points
            self._add(after, ends[1])
            if len(self) > MOST_LANDMARKS:
                self._merge()
                renumbered = distances(earlier, self.points).argmin(axis=1)
            sources = distances(self.points, earlier).argmin(axis=1)
            apart = distances(after, self.points)
        landmark = apart.argmin(axis=1)
        np.add.at(self.visits, landmark, 1)
        return Visit(before, after, ends[1], landmark, sources, renumbered)

    def _gauge(self) -> None:
        (before, after), self._gauging = self._gauging, self._gauging[:, :0]
        self.places = Places.fitted(self.sketch, before, after)
        points = self.places.of_sketches(after)
        # Where all observations are about a step apart, as one-hot ones are, each must be a landmark.
        far = np.quantile(distances(points[:GAUGING_STEPS], points[:GAUGING_STEPS]), 0.9)
        self.radius = float(np.clip(0.7 * far, 0.5, _RADIUS))
        self.points, self.sketches, self.visits = points[:1], after[:1], np.zeros(1)
        self._add(points, after)
        if len(self) > MOST_LANDMARKS:
            self._merge()
        np.add.at(self.visits, distances(points, self.points).argmin(axis=1), 1)

    def _add(self, points: np.ndarray, sketches: np.ndarray) -> None:
        for point, sketch in zip(points[:, None], sketches[:, None], strict=True):
            if distances(point, self.points).min() > self.radius:
                self.place(point, sketch)

    def place(self, point: np.ndarray, sketch: np.ndarray) -> None:
        """Add a landmark, however near to another."""
        self.points = np.vstack([self.points, point])
        self.sketches = np.vstack([self.sketches, sketch])
        self.visits = np.append(self.visits, 0)

    def _merge(self) -> None:
        apart, kept = distances(self.points, self.points), list(range(len(self)))
        while len(kept) > MOST_LANDMARKS * 0.9:
            self.radius, kept = self.radius * _GROWTH, [0]
            for landmark in range(1, len(self)):
                if apart[landmark, kept].min() > self.radius:
                    kept.append(landmark)
        self.visits = np.bincount(apart[:, kept].argmin(axis=1), self.visits, len(kept)).astype(
            float
        )
        self.points, self.sketches, self.merged = self.points[kept], self.sketches[kept], True

    def export(self) -> Checkpoint:
        return {
            "places": self.places and self.places.export(),
            "radius": self.radius,
            "merged": self.merged,
            "points": self.points,
            "sketches": self.sketches,
            "visits": self.visits.copy(),
            "first_row": self.first_row,
            "gauging": self._gauging,
        }

    def restore(self, saved: Checkpoint) -> None:
        self.places = saved["places"] and Places.restore(saved["places"])
        self.radius, self.merged = saved["radius"], saved["merged"]
        self.points, self.sketches = saved["points"], saved["sketches"]
        self.visits, self._gauging = saved["visits"].copy(), saved["gauging"]
        self.first_row = saved["first_row"]
