"""What exploration found."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Regions:
    subgoals: list[str]
    """State labels. For vectors and images, the names of clusters."""
    regions: dict[str, int]
    """The region of each state that was seen."""
    points: dict[str, list[float]] = field(default_factory=dict)
    """Each cluster's place along the two main directions of the observations."""
