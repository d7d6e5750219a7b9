"""Observations as points in a space of few dimensions, where a typical step has length 1.

An image is blurred and shrunk, so that the distance between two pictures goes on growing after a moving
object has left its own outline. Each other feature is divided by its typical change in a step, and a
clock or pure noise is left out. Many numbers are then projected onto a few random directions, which nearly
keeps their distances.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sojourn.core.storage import Checkpoint
from sojourn.spaces.description import Space
from sojourn.spaces.encoding import Encoder

_SIDE = 12
_DIRECTIONS = 32


@dataclass(frozen=True, eq=False)
class Sketch:
    """A row of the encoder as floats: its image blurred to at most 12×12, then its features."""

    encoder: Encoder

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        floats = self.encoder.as_floats(rows)
        if self.encoder.image is None:
            return floats
        (down, across), planes = self._blurs, self.planes(floats)
        blurred = down @ np.tensordot(planes, across.T, 1)  # one product for all the images' lines
        return np.hstack([blurred.reshape(len(rows), -1), floats[:, self.encoder.pixels :]])

    def planes(self, floats: np.ndarray) -> np.ndarray:
        """The images, of shape (batch, channel, height, width)."""
        encoder = self.encoder
        image = floats[:, : encoder.pixels].reshape(-1, *encoder.image_shape)
        if image.ndim == 3:
            return image[:, None]
        if not encoder.channels_first:
            image = np.moveaxis(image, -1, 1)
        return image.reshape(len(floats), -1, *image.shape[-2:])

    def centres(self, differences: np.ndarray) -> np.ndarray:
        """For differences between sketches, the column and row of the image around which each lies."""
        down, across = self._blurs
        pixels = differences[:, : differences.shape[1] - self.encoder.features]
        weights = (pixels.reshape(len(pixels), -1, len(down), len(across)) ** 2).sum(axis=1) + 1e-12
        shares = weights / weights.sum(axis=(1, 2), keepdims=True)
        columns, rows = ((np.arange(len(b)) + 0.5) * b.shape[1] / len(b) for b in (across, down))
        return np.stack([shares.sum(axis=1) @ columns, shares.sum(axis=2) @ rows], axis=1)

    @cached_property
    def _blurs(self) -> list[np.ndarray]:
        sides = self.planes(np.zeros((1, self.encoder.pixels))).shape[2:]
        return [_blur(side) for side in sides]


def _blur(side: int) -> np.ndarray:
    if side <= _SIDE:
        return np.eye(side, dtype=np.float32)
    pixels = (np.arange(side) + 0.5) * _SIDE / side
    weights = np.exp(-((pixels - np.arange(_SIDE)[:, None] - 0.5) ** 2) / 2)
    return (weights * _SIDE / side / math.sqrt(2 * math.pi)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Places:
    sketch: Sketch
    origin: np.ndarray
    projection: np.ndarray
    """From a sketch, less the origin, to a point."""

    @classmethod
    def fitted(cls, sketch: Sketch, before: np.ndarray, after: np.ndarray) -> Self:
        """From the sketches at either end of some steps."""
        change, width = after - before, before.shape[1]
        pixels = width - sketch.encoder.features
        scale = _typical(change)
        if pixels:  # the image as a whole counts as much as one feature
            scale[:pixels] = _typical(np.linalg.norm(change[:, :pixels], axis=1, keepdims=True))
        if width > _DIRECTIONS:
            directions = np.random.default_rng(0).standard_normal((width, _DIRECTIONS))
        else:
            directions = np.eye(width)
        projection = directions / scale[:, None]
        aimless = _aimless(before, change) & (np.arange(width) >= pixels)
        if change[:, ~aimless].any():
            projection[aimless] = 0
        projection /= _typical(np.linalg.norm(change @ projection, axis=1, keepdims=True))
        return cls(sketch, before.mean(axis=0), projection.astype(np.float32))

    @property
    def dimensions(self) -> int:
        return self.projection.shape[1]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.of_sketches(self.sketch(rows))

    def of_sketches(self, sketches: np.ndarray) -> np.ndarray:
        return (sketches - self.origin) @ self.projection

    def export(self) -> Checkpoint:
        space = self.sketch.encoder.space.export()
        return {"space": space, "origin": self.origin, "projection": self.projection}

    @classmethod
    def restore(cls, saved: Checkpoint) -> Self:
        sketch = Sketch(Encoder(Space.restore(saved["space"])))
        return cls(sketch, saved["origin"], saved["projection"])


def _aimless(before: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The columns that no option could steer: a clock, or noise that is drawn afresh at every step."""
    is_clock = change.std(axis=0) < 0.01 * abs(change.mean(axis=0))
    is_noise = change.all(axis=0) & (change.var(axis=0) > 1.5 * before.var(axis=0))
    return is_clock | is_noise


def _typical(changes: np.ndarray) -> np.ndarray:
    """Each column's root mean square, over the steps that changed it. Idle ones take the others' mean."""
    moved = np.count_nonzero(changes, axis=0)
    size = np.sqrt(np.sum(changes.astype(float) ** 2, axis=0) / np.maximum(moved, 1))
    return np.where(moved, size, size[moved > 0].mean() if moved.any() else 1.0)


def distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points[:, None] - others, axis=2)
