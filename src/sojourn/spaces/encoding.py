"""Encoding observations as a network's input rows, and decoding its outputs as actions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from sojourn.core.errors import InputError, TrainingError
from sojourn.model.choices import Choices
from sojourn.spaces.description import (
    Action,
    Observation,
    Space,
    describe,
    describe_finite,
    part_at,
)
from sojourn.spaces.numbering import Numbering

MAX_FEATURES = 1_000_000
_TEXT = ("Text", "MissionSpace")
_SMALLEST_IMAGE = 5
LARGE_IMAGE = 36
"""The shortest side that the Atari network can take."""
_AS_GOOD_AS_INFINITE = 1e15
"""A bound of a Box of actions that is this large counts as no bound."""

Kind = Literal["vector", "grid", "image"]
"""Of observations: without an image, with a small one such as MinAtar's, or with a large one."""


def _channels_first(shape: Sequence[int]) -> bool:
    """Guess from an image's shape whether it is (channel, height, width)."""
    return (
        len(shape) == 3 and shape[0] != shape[1] and (shape[1] == shape[2] or shape[0] < shape[2])
    )


def _side(shape: Sequence[int]) -> int:
    """The shorter of height and width. Four axes are a stack of frames with their channels last."""
    return min(shape[1:3] if len(shape) == 4 or _channels_first(shape) else shape[:2])


def _is_image(leaf: Space) -> bool:
    shape = leaf.shape or ()
    if leaf.kind != "box" or len(shape) not in (2, 3, 4):
        return False
    pixels = len(shape) > 2 or leaf.dtype in ("uint8", "bool")
    return _side(shape) >= (_SMALLEST_IMAGE if pixels else LARGE_IMAGE)


class Encoder:
    """Turns an observation into one row: its first image, if any, then the other parts as features.

    Discrete parts become one-hot. Text parts, such as MiniGrid's mission, are left out. A row is
    float32, unless the image is of bytes: then the row is uint8 to save memory, and each float32
    feature takes four of its bytes. `networks.graphs` repeats this encoding in PyTorch, for export.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        parts = [(path, leaf) for path, leaf in space.leaves() if leaf.name not in _TEXT]
        if not parts or any(leaf.kind == "other" for _, leaf in parts):
            names = [str(leaf.name) for _, leaf in space.leaves() if leaf.kind == "other"]
            raise InputError(
                f"Observations of the kind {', '.join(names)} are not supported. Use Box, Discrete, "
                "MultiDiscrete or MultiBinary, or a Tuple or Dict of those."
            )
        self.image = next((part for part in parts if _is_image(part[1])), None)
        self.others = [part for part in parts if part is not self.image]
        self.image_shape: tuple[int, ...] = tuple(self.image[1].shape or ()) if self.image else ()
        self.channels_first = _channels_first(self.image_shape)
        self.side = _side(self.image_shape or [0])
        self.pixels = math.prod(self.image_shape) if self.image else 0
        self.features = sum(
            sum(leaf.sizes or [math.prod(leaf.shape or ())]) for _, leaf in self.others
        )
        if self.features > MAX_FEATURES:
            raise InputError(
                f"An observation has more than the limit of {MAX_FEATURES:,} features."
            )
        self.byte_rows = self.image is not None and self.image[1].dtype in ("uint8", "bool")
        self.dtype = np.dtype(np.uint8 if self.byte_rows else np.float32)
        self.width = self.pixels + self.features * 4 // self.dtype.itemsize
        self.single_box = space.kind == "box"

    @property
    def kind(self) -> Kind:
        if self.image is None:
            return "vector"
        return "image" if self.side >= LARGE_IMAGE else "grid"

    def write(self, observation: Observation, row: np.ndarray) -> None:
        if self.single_box:
            row[:] = np.ravel(observation)
            return
        if self.image:
            row[: self.pixels] = np.ravel(part_at(observation, self.image[0]))
        features, place = np.zeros(self.features, np.float32), 0
        for path, leaf in self.others:
            values = np.ravel(part_at(observation, path))
            if leaf.kind == "box":
                features[place : (place := place + len(values))] = values
                continue
            for value, size, start in zip(values, leaf.sizes, leaf.starts, strict=True):
                if not start <= value < start + size:
                    raise TrainingError(
                        f"The observation {observation!r} is outside the observation space."
                    )
                features[place + int(value) - start], place = 1, place + size
        row[self.pixels :] = features.view(self.dtype)

    def rows(self, observations: list[Observation]) -> np.ndarray:
        rows = np.empty((len(observations), self.width), self.dtype)
        for observation, row in zip(observations, rows, strict=True):
            self.write(observation, row)
        if not np.isfinite(
            rows[:, self.pixels :].copy().view(np.float32) if self.byte_rows else rows
        ).all():
            raise TrainingError("An observation holds a NaN or an infinite number.")
        return rows

    def as_floats(self, rows: np.ndarray) -> np.ndarray:
        """The rows as float32, with one entry for each pixel and each feature."""
        features = np.ascontiguousarray(rows[:, self.pixels :]).view(np.float32)
        return np.hstack([rows[:, : self.pixels], features], dtype=np.float32)


def describe_actions(space: spaces.Space[Any]) -> Space:
    """Describe an action space, or refuse one that no network here can act in."""
    if isinstance(space, spaces.Box) and space.dtype is not None and space.dtype.kind == "f":
        return replace(describe(space), low=space.low.ravel(), high=space.high.ravel())
    description = describe_finite(space)
    if description is None or math.prod(description.sizes) > 100_000:
        raise InputError(
            f"The actions {space} are not supported. Use a Box of floats, or a Discrete or "
            "MultiDiscrete space of at most 100,000 actions."
        )
    return description


class Decoder:
    """Turns a network's choices into the environment's actions.

    A finite action is chosen by its number, from 0. A continuous one is chosen as a point, in which
    -1 and 1 stand for the ends of each bounded axis. `size` counts the actions, or the axes.
    """

    def __init__(self, space: Space) -> None:
        self.space, self.continuous = space, space.kind == "box"
        if space.low is None or space.high is None:
            self.numbering = Numbering(space)
            self.size = self.numbering.count
            return
        self.size = len(space.low)
        bounded = np.maximum(abs(space.low), abs(space.high)) < _AS_GOOD_AS_INFINITE
        low, high = np.where(bounded, space.low, -1.0), np.where(bounded, space.high, 1.0)
        self.middle, self.half_width = (low + high) / 2, (high - low) / 2

    def actions(self, chosen: np.ndarray) -> Sequence[Action] | np.ndarray:
        space = self.space
        if self.continuous:
            points = np.clip(self.middle + self.half_width * chosen, space.low, space.high)
            return points.astype(space.dtype).reshape(-1, *space.shape or ())
        return [self.numbering.action(number) for number in chosen.tolist()]


class ChoicesDecoder(Decoder):
    """For an actor with an output for each option of each choice, and not for each combination."""

    def __init__(self, space: Space) -> None:
        super().__init__(space)
        self.choices, self.size = Choices(space.sizes), sum(space.sizes)

    def actions(self, chosen: np.ndarray) -> np.ndarray:
        return chosen
