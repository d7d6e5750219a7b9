"""A trained deep OC-SQO that kept options: it follows one to a subgoal, and there the flat agent acts."""

from os import PathLike
from pathlib import Path

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.environments.task import Task
from sojourn.networks.hardware import computing, seeded
from sojourn.networks.reach import ReachNetwork
from sojourn.networks.trunks import OwnNetwork
from sojourn.policies.library import Library
from sojourn.policies.network import OptionNetworkPolicy
from sojourn.policies.pilot import ARRIVAL, NO_TARGET, Pilot, moves_of
from sojourn.policies.policy import Policy
from sojourn.spaces.description import Action, Info, Observation
from sojourn.spaces.masks import checked_mask
from sojourn.spaces.places import distances

GUIDED = "guided-network"


class GuidedPolicy(Policy):
    """Option 0 is the flat agent, and option k leads to the k-th of the run's subgoals."""

    has_options = True
    library: Library

    def __init__(self, flat: Checkpoint, library: Library, own: OwnNetwork | None = None) -> None:
        # It samples, since its likeliest action would search the surroundings of a subgoal only once.
        self.flat, self.library = OptionNetworkPolicy(flat | {"greedy": False}, own), library
        moves = moves_of(self.flat.decoder)
        assert moves is not None
        with seeded(0):
            self.network = ReachNetwork(library.places.dimensions, len(library), len(moves))
        self.network.take_over(library.weights)
        self.moves, self.pilot, self._rng = moves, Pilot(), np.random.default_rng(0)
        self._started = False

    def stored(self) -> Checkpoint:
        return self.flat.stored() | {"kind": GUIDED}

    def in_environment(self, task: Task) -> Policy:
        self.flat.in_environment(task)
        return self

    def reset(self, seed: int | None = None) -> None:
        self.pilot, self._started = Pilot(), False
        if seed is not None:
            self._rng = np.random.default_rng([seed, 1])
        self.flat.reset(seed)

    def _apart(self, point: np.ndarray) -> Floats:
        landmarks = self.library.landmarks
        return distances(point, landmarks["points"][self.library.kept])[0] / landmarks["radius"]

    def act(self, observation: Observation, info: Info | None = None) -> Action:
        library, decoder = self.library, self.flat.decoder
        point = library.places(self.flat.encoder.rows([observation]))
        with computing(1):
            reach = self.network.reach(point, len(library))[0][:, library.kept]
        mask = (info or {}).get("action_mask")
        mask = None if mask is None or decoder.continuous else checked_mask(mask, decoder.space)
        apart, radius = self._apart(point), library.landmarks["radius"]
        move = self.pilot.move(reach, apart, radius, self._best_paying, mask, self._rng)
        option = 1 + self.pilot.target
        self.option_is_new = option != self.option or not self._started
        self.option, self._started = option, True
        if move is None:
            return self.flat.act(observation, info)
        return decoder.actions(self.moves[[move]])[0]

    def _best_paying(self, reach: Floats) -> int:
        return int(np.argmax(reach * self.library.payoffs))

    def ending_chance(self, observation: Observation) -> float:
        pilot = self.pilot
        if pilot.target == NO_TARGET:
            return float(not pilot.roaming)
        point = self.library.places(self.flat.encoder.rows([observation]))
        return float(self._apart(point)[pilot.target] <= ARRIVAL or not pilot.patience)

    def values(self, observation: Observation) -> Floats:
        """The flat agent's estimate of the discounted return."""
        return self.flat.values(observation)

    def to_onnx(self, path: str | PathLike[str], *, action_mask: bool | None = None) -> Path:
        raise InputError(
            "This policy follows options to subgoals, and counts their steps, which an ONNX file "
            "cannot do. For one that can be exported, train with max_options=1."
        )
