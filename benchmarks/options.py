"""How often `subgoals` finds exactly the doorways: `python benchmarks/options.py`."""

import json
from pathlib import Path

import sojourn
from layouts import matches, rooms

MAPS = Path(__file__).parents[1] / "tests" / "cases" / "maps"


def subgoals():
    known = json.loads((MAPS / "expected.json").read_text())
    cases = {
        name: [
            (
                sojourn.Grid.read(MAPS / name),
                [tuple(map(int, cell.split(","))) for cell in each["doorways"]],
            )
        ]
        * 20
        for name, each in known.items()
    }
    layouts = (rooms(seed, 1 + seed % 4, 2 + seed % 3, sides=(4, 15)) for seed in range(100, 140))
    cases["random layouts"] = [(sojourn.Grid.parse(text), doorways) for text, doorways in layouts]
    for name, maps in cases.items():
        found = [sojourn.subgoals(grid, seed=seed) for seed, (grid, _) in enumerate(maps)]
        right = sum(
            matches(each.subgoals, doorways)
            for each, (_, doorways) in zip(found, maps, strict=True)
        )
        most = max(each.steps / len(each.regions) for each in found)
        print(
            f"{name}: {right} of {len(maps)} right, in at most {most:.0f} steps per state",
            flush=True,
        )


if __name__ == "__main__":
    subgoals()
