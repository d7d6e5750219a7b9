"""A map with its arguments: the form in which it is seen, where its goal is, and whether that moves."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from sojourn.core.errors import InputError, did_you_mean
from sojourn.model.grid import Cell, Grid

Form = Literal["cells", "continuous", "pixels"]
Place = Cell | Literal["anywhere"] | None
"""A cell, any floor cell but a start, or by default one of the G cells."""


def _split(place: object) -> object:
    return place.split(",") if isinstance(place, str) and "," in place else place


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    form: Form = "cells"
    goal: Annotated[Place, BeforeValidator(_split)] = None
    new_goal: Annotated[Place, BeforeValidator(_split)] = None
    goal_moves_after: Annotated[int, Field(ge=1)] | None = None


_WANTED = {
    "form": "cells, continuous or pixels",
    "goal": "a row and a column, such as 7,9, or anywhere",
    "new_goal": "a row and a column, such as 7,9, or anywhere",
    "goal_moves_after": "a whole number of steps, from 1",
}


@dataclass(frozen=True)
class Rooms(Grid):
    form: Form = "cells"
    goal: Place = None
    new_goal: Place = None
    goal_moves_after: int | None = None
    """The steps of training after which `new_goal` takes the place of `goal`."""

    @classmethod
    def of(cls, grid: Grid, arguments: Mapping[str, object]) -> Self:
        try:
            given = _Arguments.model_validate(arguments)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            if name in _WANTED:
                raise InputError(
                    f"{grid.source}: {name} is {arguments[name]!r}; it must be {_WANTED[name]}."
                ) from None
            raise InputError(
                f"A map has no argument {name!r}.{did_you_mean(name, _WANTED)} "
                f"It takes: {', '.join(_WANTED)}."
            ) from None
        if given.new_goal and not given.goal_moves_after:
            raise InputError("A new_goal needs goal_moves_after, the step at which it takes over.")
        return cls(grid.lines, grid.source, **dict(given))

    def goals(self, seed: int, last: Cell | None = None) -> list[Cell]:
        """The goal, then the new one if it moves. `last` stands in for the draw of the final one."""
        if not self.goal_moves_after:
            return [self._drawn(self.goal, seed, usual=last)]
        first = self._drawn(self.goal, seed)
        second = self._drawn(self.new_goal, seed, usual=last, other_than=first)
        if first == second and not last:
            raise InputError(f"{self.source}: the new goal is where the goal already is.")
        return [first, second]

    def with_goals(self, goals: list[Cell]) -> Self:
        """A copy that leaves nothing to be drawn."""
        return replace(self, goal=goals[0], new_goal=goals[1] if len(goals) > 1 else None)

    def goal_after(self, steps: int) -> Cell:
        """The one in force, once the goals have been drawn."""
        has_moved = self.goal_moves_after and steps >= self.goal_moves_after
        goal = self.new_goal if has_moved else self.goal
        assert isinstance(goal, tuple)
        return goal

    def _drawn(
        self, place: Place, seed: int, usual: Cell | None = None, other_than: Cell | None = None
    ) -> Cell:
        if isinstance(place, tuple):
            if place not in self.floor():
                raise InputError(
                    f"{self.source}: row {place[0]}, column {place[1]} (counted from 0) is not floor "
                    "that the start can reach, so it cannot be a goal."
                )
            return place
        if usual or not (place or other_than):
            return usual or self.draw_goal(seed)
        taken = {*self.cells("S"), other_than}
        free = [cell for cell in self.floor() if cell not in taken]
        if not free:
            raise InputError(f"{self.source} has no free cell for a goal.")
        marked = [] if place else [(r, c) for r, c in free if self.lines[r][c] == "G"]
        rng = np.random.default_rng([seed, 7 if other_than else 6])
        return (marked or free)[rng.integers(len(marked or free))]


class Goal:
    """The goal in force. A problem shares it with its environments, so that it moves in all at once."""

    def __init__(self, cell: Cell) -> None:
        self.cell = cell
