"""What exploration found."""

from dataclasses import dataclass

from sojourn.core.labels import counted
from sojourn.results.record import Json, Record, optional
from sojourn.results.summary import Summary


@dataclass(frozen=True)
class Regions(Record):
    subgoals: list[str]
    """State labels. For vectors and images, the names of clusters."""
    regions: dict[str, int]
    """The region of each state that was seen."""
    points: dict[str, list[float]] | None = optional()
    """Each cluster's place along the two main directions of the observations."""


@dataclass(frozen=True, kw_only=True)
class SubgoalsRecord(Regions):
    steps: int
    """Of exploration."""
    stable: bool
    """False if the steps ran out before two rounds agreed."""
    problem: str = "problem"
    map: list[str] | None = None
    seed: int = 0
    landmarks: int | None = optional()
    """For vectors and images, how many have an option that leads to them."""

    @property
    def count(self) -> int:
        return len(self.subgoals)

    def to_dict(self) -> Json:
        """What `--json` prints."""
        found = Regions(self.subgoals, self.regions, self.points).to_dict()
        about = {"problem": self.problem, "count": self.count}
        options = {"landmarks": self.landmarks} if self.landmarks else {}
        return about | found | options | {"steps": self.steps, "stable": self.stable}

    def summary(self, most_rows: int = 0) -> Summary:
        answer = "There are no subgoals: no bottleneck divides the states that were seen."
        if self.count:
            regions = len(set(self.regions.values()))
            answer = f"Found {counted(self.count, 'subgoal')} between {regions} regions: "
            answer += f"{'; '.join(self.subgoals)}."
        settled = "until" if self.stable else "which ran out before"
        kind = "clusters" if self.points else "states"
        explored = (
            f"{len(self.regions):,} {kind} in {self.steps:,} steps, {settled} the answer was stable"
        )
        facts = [("Problem", self.problem), ("Explored", explored)]
        if self.landmarks:
            facts.append(("Options", f"one to each of {counted(self.landmarks, 'landmark')}"))
        return Summary(self.problem, answer, facts)
