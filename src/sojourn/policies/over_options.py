"""A network that chooses among hand-written options and the plain actions."""

import numpy as np

from sojourn.core.storage import Checkpoint
from sojourn.environments.with_options import Choices
from sojourn.policies.policy import Policy
from sojourn.spaces.description import Action, Info, Observation

OVER_OPTIONS = "over-options"


class OverOptions(Policy):
    """Option 0 stands for a plain action, and option k for the k-th that was given."""

    has_options = True

    def __init__(self, chooser: Policy, choices: Choices) -> None:
        self.chooser, self.choices, self._rng = chooser, choices, np.random.default_rng(0)

    def stored(self) -> Checkpoint:
        return self.chooser.stored() | {
            "kind": OVER_OPTIONS,
            "option_names": [option.name for option in self.choices.options],
            "plain_actions": self.choices.decoder.space.export(),
        }

    def reset(self, seed: int | None = None) -> None:
        self.choices.running = None
        if seed is not None:
            self._rng = np.random.default_rng([seed, 1])
        self.chooser.reset(seed)

    def act(self, observation: Observation, info: Info | None = None) -> Action:
        mask = self.choices.mask(observation, info or {}, self._rng)
        choice = self.choices.running
        self.option_is_new = choice is None
        if choice is None:
            choice = self.chooser.act(observation, {"action_mask": mask})
        self.option = choice + 1 if choice < len(self.choices.options) else 0
        return self.choices.take(choice, observation)

    def ending_chance(self, observation: Observation) -> float:
        return self.choices.ending(observation)
