"""The settings and defaults that the agents with networks share."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from gymnasium.spaces import Box
from pydantic import Field, field_serializer

from sojourn.agents.agent import Agent, NonNegative, Positive, Rate
from sojourn.core.arrays import Floats
from sojourn.core.budget import Budget
from sojourn.core.criterion import CRITERIA
from sojourn.core.errors import InputError
from sojourn.core.extras import require
from sojourn.core.parallel import cores
from sojourn.policies.stored import OwnCode
from sojourn.problems.problem import Problem
from sojourn.spaces.description import describe
from sojourn.spaces.encoding import LARGE_IMAGE, Encoder, Kind
from sojourn.usercode.scripts import attribute_named, lasting_reference

OWN_NETWORK = "(a Python object)"
"""Stands in the stored settings for a network that was not given by name."""
Defaults = dict[str, object]
Preset = Literal["compact", "paper"]

_STEPS: dict[Kind, int] = {"vector": 100_000, "grid": 3_000_000, "image": 10_000_000}
_MOST_THREADS = 16
_MOST_FOURIER_AXES, _WIDEST_SPAN = 3, 1e15


class Deep(Agent):
    criteria = CRITERIA

    learning_rate: Rate | None = None
    """The first step size: of Adam, which lowers it linearly to 0, or of a table's values."""
    envs: Annotated[int, Field(ge=1, le=4096)] | None = None
    """Copies of the environment that step together."""
    batch_size: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """Samples in each gradient step."""
    max_gradient: Positive | None = None
    """The norm at which gradients are clipped."""
    clip_rewards: bool | None = None
    """Whether to learn from the sign of each reward. Reported scores are always raw."""
    hidden: Annotated[int, Field(ge=1, le=8192)] | None = None
    """The width of the network's dense layers."""
    preset: Preset | None = None
    """The network for large images, and the defaults that suit it. Compact on a CPU, else the paper's."""
    fourier: bool | None = None
    """Whether the network also sees waves across a bounded box of up to three numbers."""
    bonus: NonNegative | None = None
    """Added to a reward, divided by the square root of the visits to the place that it led to."""
    network: Any = None
    """An own torch module from observations to features, a function that makes one, or file.py:name."""
    device: Literal["auto", "cpu", "cuda"] | None = None
    """Where the network runs."""
    precision: Literal["auto", "float32", "bfloat16"] | None = None
    """Of the trunk's arithmetic. Auto is bfloat16 for large images, where the hardware has it."""
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    """Of PyTorch and the Atari emulator. Another number rounds sums differently."""

    @field_serializer("network")
    def _network_by_name(self, network: object) -> str | None:
        if isinstance(network, str):
            return lasting_reference(network)
        return None if network is None else OWN_NETWORK

    def default_budget(self, problem: Problem) -> Budget:
        return Budget(_STEPS[kind_of(problem)])

    def _preset_for(self, problem: Problem) -> Preset | None:
        """None unless the observations are large images."""
        if kind_of(problem) != "image":
            if self.preset:
                raise InputError(
                    "The setting 'preset' has no effect here. It is for images of at least "
                    f"{LARGE_IMAGE}×{LARGE_IMAGE}."
                )
            return None
        if self.preset == "compact" and self.network is not None:
            raise InputError("preset=compact is a network of Sojourn's. Leave it out, or your own.")
        if self.preset:
            return self.preset
        if self._resumed or self.network is not None:  # a run that names none has the paper's
            return "paper"
        if self.device in ("cpu", "cuda"):
            return "compact" if self.device == "cpu" else "paper"
        require("deep", f"{self.label} with a network")
        from sojourn.networks.hardware import device_named  # needs PyTorch

        return "compact" if device_named("auto").type == "cpu" else "paper"

    def _with_deep_defaults(
        self, problem: Problem, budget: Budget, form: str, own: Mapping[str, object]
    ) -> Self:
        """`own` are this agent's, and come before those of all networks."""
        require("deep", f"{self.label} with a network")
        if (self.envs or 1) > budget.steps:
            raise InputError(f"{budget.steps} steps are too few for {self.envs} envs.")
        if self.fourier and (self.network is not None or spans_of(problem) is None):
            raise InputError(
                "fourier=true needs the built-in network, and observations that are a bounded Box of "
                f"up to {_MOST_FOURIER_AXES} numbers."
            )
        common = {
            "device": "auto",
            "precision": "auto",
            "network": None,
            "clip_rewards": problem.clips_rewards,
            # Small networks gain nothing from a second core.
            "threads": min(cores(), _MOST_THREADS) if kind_of(problem) == "image" else 1,
        }
        return self.with_defaults(form, {**common, **own})

    @property
    def uses_torch(self) -> bool:
        return self.device is not None

    @property
    def network_reference(self) -> str | None:
        named = isinstance(self.network, str) and self.network != OWN_NETWORK
        return self.network if named else None

    def loaded(self) -> Self:
        if self.network == OWN_NETWORK:
            raise InputError(
                "This run uses your own network, whose code it does not store. Pass it again: "
                "sojourn.resume(run, network=...)."
            )
        reference = self.network_reference
        return self.changed(network=attribute_named(reference)) if reference else self

    def own_code(self) -> OwnCode:
        network = None if isinstance(self.network, str) else self.network
        return super().own_code()._replace(network=network)


def kind_of(problem: Problem) -> Kind:
    return Encoder(describe(problem.spaces[0])).kind


def spans_of(problem: Problem) -> Floats | None:
    """The width of each axis, if the observations are a box that Fourier features can cover."""
    space = problem.spaces[0]
    if not (isinstance(space, Box) and space.low.size <= _MOST_FOURIER_AXES):
        return None
    spans = space.high.ravel().astype(float) - space.low.ravel()
    return spans if ((spans > 0) & (spans < _WIDEST_SPAN)).all() else None


def at_most_envs(defaults: Defaults, room: int) -> Defaults:
    """A short run has no room for many copies of the environment."""
    usual = defaults["envs"]
    assert isinstance(usual, int)
    return defaults | {"envs": max(min(usual, room), 1)}
