"""Solving a problem by name, and saving the solution."""

from pathlib import Path
from typing import Any

from sojourn.errors import InputError
from sojourn.exact.solution import Solution
from sojourn.model.smdp import SMDP
from sojourn.runs.loading import load

FORMAT_VERSION = 1
SOLUTION = "solution.json"


def model_named(problem: str, seed: int, criterion: dict[str, Any]) -> tuple[SMDP, dict[str, Any]]:
    """The model behind a name, and the arguments for `solve`. A map has the criterion of `train`."""
    subject = load(problem)
    if isinstance(subject, SMDP):
        return subject, criterion
    from sojourn.envs.grid import Grid
    from sojourn.envs.problem import pose

    if not isinstance(subject, Grid):
        raise InputError(f"{problem} is an environment, with no model to solve. Use sojourn train.")
    posed = pose(subject, seed, **criterion)
    assert posed.model
    return posed.model, {"discount_rate": posed.criterion.rate}


def save_solution(solution: Solution, answer: dict[str, Any], path: Path) -> None:
    from sojourn.report.policy_plot import policy_plot
    from sojourn.report.style import literal, save
    from sojourn.sheets.writer import write_csv
    from sojourn.storage import new_folder, write_json

    new_folder(path)
    write_csv(solution.to_frame().reset_index(), path / "policy.csv")
    write_csv(solution.regrets(), path / "regrets.csv")
    if figure := policy_plot(f"{literal(answer['problem'])}: the policy", answer["policy"]):
        save(figure, path / "policy.png")
    write_json(
        path / SOLUTION, {"format": "sojourn-solution", "format_version": FORMAT_VERSION} | answer
    )
