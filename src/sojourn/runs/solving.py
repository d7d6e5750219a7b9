"""Solving a problem by name, and saving the solution."""

from pathlib import Path
from typing import Any, NamedTuple

from sojourn.errors import InputError
from sojourn.exact.solution import Solution
from sojourn.model.smdp import SMDP
from sojourn.runs.loading import load

FORMAT_VERSION = 1
SOLUTION = "solution.json"


class Named(NamedTuple):
    model: SMDP
    arguments: dict[str, Any]
    """For `solve`."""
    facts: dict[str, Any]
    """For the answer: the name, and on a map its lines and the goal."""


def model_named(problem: str, seed: int, criterion: dict[str, Any]) -> Named:
    """The model behind a name. A map has the criterion of `train`."""
    subject = load(problem)
    if isinstance(subject, SMDP):
        return Named(subject, criterion, {"problem": problem})
    from sojourn.envs.grid import Grid
    from sojourn.envs.problem import pose

    if not isinstance(subject, Grid):
        raise InputError(f"{problem} is an environment, with no model to solve. Use sojourn train.")
    posed = pose(subject, seed, **criterion)
    assert posed.model
    facts = {"problem": problem, "map": subject.lines, "goal": posed.goal}
    return Named(posed.model, {"discount_rate": posed.criterion.rate}, facts)


def save_solution(solution: Solution, answer: dict[str, Any], path: Path) -> None:
    from sojourn.report.policy_plot import policy_figure
    from sojourn.report.style import literal, save
    from sojourn.sheets.writer import write_csv
    from sojourn.storage import new_folder, write_json

    new_folder(path)
    write_csv(solution.to_frame().reset_index(), path / "policy.csv")
    write_csv(solution.regrets(), path / "regrets.csv")
    if figure := policy_figure(literal(answer["problem"]), answer, answer["policy"]):
        save(figure, path / "policy.png")
    write_json(
        path / SOLUTION, {"format": "sojourn-solution", "format_version": FORMAT_VERSION} | answer
    )
