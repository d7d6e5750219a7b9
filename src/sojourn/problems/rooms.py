"""Maps with arguments as problems: with a goal that may move, on cells or on a continuous floor."""

from functools import partial

import numpy as np

from sojourn.core.criterion import Terms
from sojourn.environments.floor_env import FloorEnv
from sojourn.environments.grid_env import GridEnv
from sojourn.experience.world import ModelWorld, World
from sojourn.model.grid import Cell
from sojourn.model.rooms import Goal, Rooms
from sojourn.policies.index import ModelIndex, TableIndex
from sojourn.problems.environment import Environment
from sojourn.problems.maps import Map
from sojourn.problems.problem import Problem


def rooms_problem(rooms: Rooms, goals: list[Cell], terms: Terms) -> Problem:
    problem: Problem
    if rooms.form != "cells":
        problem = Floor(rooms, goals, terms)
    elif rooms.goal_moves_after:
        problem = MovingGoalMap(rooms, goals, terms)
    else:
        problem = Map(rooms, goals[0], terms)
    problem.rooms = rooms.with_goals(goals)
    return problem


class Floor(Environment):
    """Its score is the share of episodes that reach the goal."""

    rooms: Rooms

    def __init__(self, rooms: Rooms, goals: list[Cell], terms: Terms) -> None:
        self.goal, self.in_force = goals[-1], Goal(goals[-1])
        make_env = partial(FloorEnv, rooms, self.in_force, pixels=rooms.form == "pixels")
        super().__init__(make_env, terms, episodic=True)

    def reach(self, steps: int) -> None:
        self.goal = self.in_force.cell = self.rooms.goal_after(steps)


class MovingGoalMap(Map):
    """Its tables have rows for every cell, since either goal is plain floor for a part of the run."""

    rooms: Rooms

    def __init__(self, rooms: Rooms, goals: list[Cell], terms: Terms) -> None:
        super().__init__(rooms, goals[-1], terms)
        self.in_force, self.goalless = Goal(goals[-1]), rooms.model(None)
        self.make_env = partial(GridEnv, rooms, self.in_force)
        starts = [i for i in self.goalless.start if self.goalless.states[i] not in goals]
        self._world = ModelWorld.of(
            self.goalless, self.criterion.rate, np.array(starts), rooms.time_limit
        )._replace(terminal=np.zeros(len(self.goalless.states), bool))
        self._move_to(goals[-1])

    def reach(self, steps: int) -> None:
        if (goal := self.rooms.goal_after(steps)) != self.goal:
            self._move_to(goal)

    def _move_to(self, goal: Cell) -> None:
        """In place, since learners hold the world's arrays."""
        self.goal = self.in_force.cell = goal
        self.model, world = self.grid.model(goal), self._world
        world.terminal[:] = self.model.terminal
        world.numbers[:, 0] = world.numbers[:, 3] = world.terminal[world.target]

    def table_index(self) -> TableIndex:
        return ModelIndex(self.goalless)

    def world(self) -> World:
        return self._world
