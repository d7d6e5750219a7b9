"""Random maps of rooms, with their doorways."""

from itertools import pairwise

import numpy as np
from scipy import ndimage


def rooms(seed, down, across, sides=(4, 12), doors=0.85):
    """Rooms of unequal sizes. Each wall has a doorway with the chance `doors`."""
    rng = np.random.default_rng(seed)
    while True:
        rows, columns = (np.cumsum([0, *rng.integers(*sides, n) + 1]) for n in (down, across))
        marks = np.full((rows[-1] + 1, columns[-1] + 1), ".")
        marks[rows], marks[:, columns] = "#", "#"
        doorways = [
            (wall, rng.integers(a + 1, b)) for wall in rows[1:-1] for a, b in pairwise(columns)
        ]
        doorways += [
            (rng.integers(a + 1, b), wall) for wall in columns[1:-1] for a, b in pairwise(rows)
        ]
        doorways = [cell for cell in doorways if rng.random() < doors]
        for cell in doorways:
            marks[cell] = "."
        if ndimage.label(marks == ".")[1] == 1:
            marks[1, 1], marks[rows[-2] + 1 : -1, columns[-2] + 1 : -1] = "S", "G"
            return "\n".join(map("".join, marks)), doorways


def matches(subgoals, doorways):
    """Whether there are as many subgoals as doorways, each on or beside a different one."""
    if len(subgoals) != len(doorways) or not doorways:
        return len(subgoals) == len(doorways)
    cells = np.array([label.split(",") for label in subgoals], int)
    distance = np.abs(cells[:, None] - np.array(doorways)).sum(axis=2)
    return distance.min(axis=1).max() <= 1 and len(set(distance.argmin(axis=1))) == len(doorways)
