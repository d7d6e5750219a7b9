"""`run.json`: all that a run was asked for, with nothing left to defaults."""

import math
from typing import Literal

from pydantic import BaseModel, Field

from sojourn.core.budget import Budget
from sojourn.core.criterion import Criterion, Objective, Terms
from sojourn.core.reading import AS_IT_IS, Reading
from sojourn.results.record import Json


class RoomsRecord(BaseModel):
    """A map that was given arguments, with its goals as they were drawn."""

    lines: tuple[str, ...]
    form: Literal["cells", "continuous", "pixels"]
    goal: tuple[int, int]
    new_goal: tuple[int, int] | None
    goal_moves_after: int | None


class Manifest(BaseModel):
    problem: str
    reference: str | None
    """What `load` turns into the problem, if a name was given."""
    arguments: Json | None = None
    map: list[str] | None
    goal: tuple[int, int] | None
    """On a map, the last one."""
    rooms: RoomsRecord | None = None
    terminal: list[str]
    criterion: Criterion
    episodic: bool
    objective: Objective
    agent: str
    own_agent: bool = False
    agent_reference: str | None = None
    """`file.py:name`, if the user's own agent was given so."""
    settings: Json
    seed: int
    steps: int | None
    episodes: int | None
    eval_every: int | None = None
    versions: dict[str, str]
    average_by_default: bool = False
    """Nobody asked for the average, so it holds only while the problem is not seen to end."""
    reading: Reading = AS_IT_IS
    time_unit: str | None = None
    state_parts: list[str] | None = None
    """The names of a state's parts, if it is a named tuple."""
    counts_iterations: bool = Field(default_factory=lambda known: known.get("agent") == "actor")
    """Whether the metrics have a row for each iteration, in place of each episode."""
    sources: dict[str, dict[str, str]] | None = None
    """For the `problem`, `network` and `agent`, the SHA-256 of each of the user's files behind it."""

    @property
    def budget(self) -> Budget:
        return Budget.of(self.steps, self.episodes)

    @property
    def lines(self) -> tuple[str, ...] | None:
        """Of the map, in any of its forms."""
        return self.rooms.lines if self.rooms else (self.map and tuple(self.map)) or None

    @property
    def changes_after(self) -> int:
        """The steps after which the goal moves, or 0."""
        return (self.rooms and self.rooms.goal_moves_after) or 0

    @property
    def terms(self) -> Terms:
        """Those that give this criterion again."""
        terminal = self.terminal or None
        if self.criterion.name == "total":
            return Terms(discount_factor=1.0, terminal=terminal)
        return Terms(None if self.average_by_default else self.criterion.rate, terminal=terminal)

    @property
    def lacks_its_features(self) -> bool:
        """Whether it is a network's run from 0.1.0, which stored no model's features and no sources."""
        return self.sources is None and "torch" in self.versions

    @property
    def lower_is_better(self) -> bool:
        return self.map is not None or self.objective == "cost"

    def judged(self, score: float | None, episode_length: float | None) -> float | None:
        """What policies are ranked by. On a map nearly all arrive, so that is their number of steps."""
        return episode_length if self.map else score

    def rank(self, score: float | None, episode_length: float | None) -> float:
        """The same, where a policy that never ends counts as infinitely bad."""
        value = self.judged(score, episode_length)
        if value is None or math.isnan(value):
            return math.inf if self.lower_is_better else -math.inf
        return value
