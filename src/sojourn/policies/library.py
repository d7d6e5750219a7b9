"""Options to landmarks as they are stored: plain arrays, which need no PyTorch to be read or drawn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.storage import Checkpoint
from sojourn.spaces.places import Places


@dataclass(frozen=True, eq=False, repr=False)
class Library:
    landmarks: Checkpoint
    action_space: Checkpoint
    weights: dict[str, np.ndarray]
    steps: Checkpoint
    """A sample of the stream, from which a later run goes on learning."""
    kept: list[int]
    """The landmarks that are subgoals of the task that they were trained on, the best first."""
    payoffs: Floats
    """Of those."""
    best_moves: np.ndarray
    reach: np.ndarray
    """From each landmark to each: the option's move, and E γ^(steps until there)."""

    def __len__(self) -> int:
        return len(self.reach)

    def __repr__(self) -> str:
        return f"<Options to {len(self)} landmarks>"

    def export(self) -> Checkpoint:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def places(self) -> Places:
        return Places.restore(self.landmarks["places"])

    @cached_property
    def axes(self) -> list[int]:
        """For vectors, the two features along which the landmarks lie furthest apart."""
        sizes = np.linalg.norm(self.places.projection, axis=1) * self.landmarks["sketches"].std(
            axis=0
        )
        return sorted(np.argsort(-sizes, kind="stable")[:2].tolist())

    @cached_property
    def coordinates(self) -> Floats:
        """Of each landmark: its features on `axes`, or the pixel where it differs most from the others."""
        sketch, sketches = self.places.sketch, self.landmarks["sketches"].astype(float)
        if sketch.encoder.image is None:
            return np.pad(sketches[:, self.axes], ((0, 0), (0, 2 - len(self.axes))))
        return sketch.centres(sketches - np.median(sketches, axis=0))

    def names(self, landmarks: list[int]) -> list[str]:
        dimensions = 2 if self.places.sketch.encoder.image else len(self.axes)
        return [
            "(" + ", ".join(f"{x:.3g}" for x in self.coordinates[k, :dimensions]) + ")"
            for k in landmarks
        ]
