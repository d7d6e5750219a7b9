"""Settings of the first paper's method."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from sojourn.agents.agent import Agent, Count, Positive, Share


class Actor(Agent):
    """TD(λ) potentials and an actor network, on a model."""

    family: ClassVar[str] = "actor"

    update: Literal["direct", "direct-all", "fit"] = "fit"
    """Algorithm 2 at the path's first state, or at all its states; or Algorithm 3."""
    trace_decay: Share = 0.3
    """λ."""
    trace: Literal["accumulating", "replacing"] = "replacing"
    """Whether a visit adds 1 to the state's trace or sets it to 1."""
    path_length: Count | None = None
    """L, the steps sampled under each policy."""
    iterations: Count | None = None
    """The most policies to try."""
    excursions: Annotated[float, Field(ge=0, lt=1)] = 0.25
    """The share of steps spent on short paths from random states. The paper has none."""
    half_life: Positive = 50.0
    """The visits after which a state's step size has halved."""
    inputs: Literal["binary", "features"] = "features"
    """The state's binary digits alone, as in the paper, or with its numeric coordinates."""
    hidden: Annotated[int, Field(ge=1, le=1024)] | None = None
    """Hidden units of the network."""
    descent_rate: Positive = 0.05
    """The step size of Algorithm 2."""
    descent_tolerance: Positive = 1e-4
    """Algorithm 2 stops descending once the weights move by less."""
    stop: Literal["iterations", "gain", "potentials", "improvement"] = "iterations"
    """Also stop once the change in η̄, in g̃, or in J falls under `tolerance`."""
    tolerance: Positive = 1e-4
    """See `stop`."""

    @classmethod
    def as_published(cls, update: Literal["direct", "direct-all", "fit"]) -> Self:
        """The λ, L and 5×3×1 network of the paper's experiment with this update."""
        trace_decay, path_length = (0.0, 20) if update == "fit" else (0.1, 30)
        return cls(
            update=update,
            trace_decay=trace_decay,
            path_length=path_length,
            iterations=500,
            excursions=0,
            inputs="binary",
            hidden=3,
        )
