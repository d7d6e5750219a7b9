"""Where an answer came from."""

from dataclasses import dataclass

from sojourn.results.record import Json, Record, optional


@dataclass(frozen=True, kw_only=True)
class Origin(Record):
    """What was asked, so that a page can say how to repeat it."""

    problem: str = "model"
    terminal: list[str] | None = None
    encoding: str | None = None
    column: dict[str, str] | None = None
    time_unit: str | None = None
    seed: int | None = optional()
    map: list[str] | None = optional()
    goal: tuple[int, int] | None = optional()
    options: int | None = optional()
    """How many options stood in for the model's actions."""
    subject_to: list[str] | None = optional()
    practice_from: str | None = optional()
    settings: Json | None = optional()

    @property
    def title(self) -> str:
        return with_goal(self.problem, self.goal)


def with_goal(problem: str, goal: tuple[int, int] | None) -> str:
    return problem + (", goal {},{}".format(*goal) if goal else "")
