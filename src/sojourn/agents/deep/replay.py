"""A replay buffer that stores each frame once, in the observations' own type.

Each copy of the environment writes a ring of frames. An observation is a run of `frames` of them,
and the next observation is that run moved on by one. A slot `starts` a transition once the action
taken there is known; the last observation of an episode, and the history of its first, start none.
"""

from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.storage import Checkpoint
from sojourn.experience.batch import Batch, Step
from sojourn.experience.landmarks import Visit
from sojourn.networks.hardware import require_memory, total_memory


class Transitions(NamedTuple):
    observation: np.ndarray
    action: Ints
    reward: np.ndarray
    """Summed, with discounts, over the steps to `next_observation`."""
    discount: np.ndarray
    next_observation: np.ndarray
    next_mask: Bools | None


class Replay:
    def __init__(
        self, batch: Batch, capacity: int, most_steps: int, *, counted: bool = False
    ) -> None:
        """If `counted`, it keeps the landmark that each step led to, so that a bonus is never stale."""
        encoder, self.batch = batch.encoder, batch
        self.stack, self.width = batch.frames, encoder.width // batch.frames
        slot = self.width * encoder.dtype.itemsize + batch.decoder.size + 13
        needed = min(capacity, most_steps * (1 + self.stack))
        # Asking for more than is free is fine for a short run, but not for more than there is.
        require_memory(
            (needed if capacity * slot < total_memory() else capacity) * slot,
            f"A replay buffer of {capacity:,} frames",
            "Lower buffer_size.",
        )
        self.length = max(needed // batch.count, 4 * (self.stack + 1))
        shape = self.length, batch.count
        # Zeros take no memory until they are written.
        self.columns = {
            "frame": np.zeros((*shape, self.width), encoder.dtype),
            "mask": np.zeros((*shape, batch.decoder.size), bool),
            "action": np.zeros(shape, np.int32),
            "reward": np.zeros(shape, np.float32),
            "discount": np.zeros(shape, np.float32),
            "starts": np.zeros(shape, bool),
        }
        if counted:
            self.columns["landmark"] = np.zeros(shape, np.int16)
        self.written = np.zeros(batch.count, np.int64)
        self.copies = np.arange(batch.count)

    def _push(self, copies: Ints, frames: np.ndarray, masks: Bools | None) -> None:
        slots = self.written[copies] % self.length
        self.columns["frame"][slots, copies] = frames
        if masks is not None:
            self.columns["mask"][slots, copies] = masks
        for later in range(self.stack):  # these slots' observations included the old frame
            self.columns["starts"][(slots + later) % self.length, copies] = False
        self.written[copies] += 1

    def begin(self, copies: Ints) -> None:
        """These copies are at the start of an episode."""
        frames = self.batch.observations[copies].reshape(len(copies), self.stack, self.width)
        masks = None if self.batch.masks is None else self.batch.masks[copies]
        for place in range(self.stack):
            self._push(copies, frames[:, place], masks)

    def add(
        self, action: Ints, reward: Floats, discount: Floats, step: Step, visit: Visit | None = None
    ) -> None:
        """Record the step that the batch has just taken."""
        slots = (self.written - 1) % self.length, self.copies
        for name, values in (
            ("action", action),
            ("reward", reward),
            ("discount", discount),
            ("starts", True),
        ):
            self.columns[name][slots] = values
        if visit:
            if visit.renumbered is not None:
                self.columns["landmark"][:] = visit.renumbered[self.columns["landmark"]]
            self.columns["landmark"][slots] = visit.landmark
        newest, masks = self.batch.observations[:, -self.width :], self.batch.masks
        if step.last:
            newest, masks = newest.copy(), None if masks is None else masks.copy()
            for copy, (row, mask) in step.last.items():
                newest[copy] = row[-self.width :]
                if masks is not None:
                    masks[copy] = mask
        self._push(self.copies, newest, masks)
        if step.last:
            self.begin(np.flatnonzero(step.over))

    def sample(
        self, count: int, lookahead: int, rng: np.random.Generator, bonuses: Floats | None = None
    ) -> Transitions:
        """Uniformly, with returns of up to `lookahead` steps that stop at an episode's end."""
        starts, filled = self.columns["starts"], min(int(self.written.max()), self.length)
        places = np.zeros(0, np.int64)
        while len(places) < count:
            drawn = rng.integers(filled * len(self.copies), size=count + count // 4)
            places = np.concatenate([places, drawn[starts.ravel()[drawn]]])
        slots, copies = np.divmod(places[:count], len(self.copies))
        reward, discount, ahead = np.zeros(count, np.float32), np.ones(count, np.float32), slots
        for _ in range(lookahead):
            going = starts[ahead, copies]
            earned = self.columns["reward"][ahead, copies]
            if bonuses is not None:
                earned = earned + bonuses[self.columns["landmark"][ahead, copies]]
            reward += discount * earned * going
            discount *= np.where(going, self.columns["discount"][ahead, copies], 1)
            ahead = (ahead + going) % self.length
        return Transitions(
            self._observations(slots, copies),
            self.columns["action"][slots, copies].astype(np.int64),
            reward,
            discount,
            self._observations(ahead, copies),
            None if self.batch.masks is None else self.columns["mask"][ahead, copies],
        )

    def _observations(self, slots: Ints, copies: Ints) -> np.ndarray:
        run = (slots[:, None] + np.arange(1 - self.stack, 1)) % self.length
        return self.columns["frame"][run, copies[:, None]].reshape(len(slots), -1)

    def export(self) -> Checkpoint:
        filled = self.written.max()
        return {name: column[:filled] for name, column in self.columns.items()} | {
            "written": self.written
        }

    def restore(self, state: Checkpoint) -> None:
        self.written[:] = state["written"]
        for name, column in self.columns.items():
            if len(state[name]) == self.length:  # a full ring is taken over, not held twice
                self.columns[name] = np.require(state[name], requirements="W")
            else:
                column[: len(state[name])] = state[name]
