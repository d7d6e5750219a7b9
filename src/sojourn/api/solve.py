"""Solving or evaluating a problem by name, and saving the answer."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from sojourn.api.load import load
from sojourn.core.criterion import Terms
from sojourn.core.errors import InputError
from sojourn.core.formats import SOLUTION, versions, write_versioned
from sojourn.core.labels import label
from sojourn.core.reading import Reading
from sojourn.core.storage import filling, plain, refuse_if_used
from sojourn.exact.solution import Solution
from sojourn.exact.solver import solve
from sojourn.model.smdp import SMDP
from sojourn.problems.loading import listed, load_beside

_MOST_SHARES = 10_000

Answer = dict[str, Any]


class Named(NamedTuple):
    subject: Any
    criterion: dict[str, Any]
    about: Answer
    """The name, and on a map its lines and the goal."""


def _named(
    problem: str, subject: Any, reading: Reading, seed: int, criterion: dict[str, Any]
) -> Named:
    """A map becomes its model, with the criterion of `train`."""
    time_unit = subject.time_unit if isinstance(subject, SMDP) else reading.time_unit
    about = {"problem": problem, "terminal": criterion.get("terminal")}
    about |= asdict(reading) | {"time_unit": time_unit}
    if not hasattr(subject, "draw_goal"):
        return Named(subject, criterion, about)
    from sojourn.problems.kinds import as_problem

    posed = as_problem(subject, seed, Terms(**criterion))
    about |= {"seed": seed, "map": subject.lines, "goal": posed.goal}
    return Named(posed.model, {"discount_rate": posed.criterion.rate}, about)


def solve_named(
    problem: str,
    reading: Reading,
    seed: int,
    criterion: dict[str, Any],
    tolerance: float,
    out: Path | None,
    options_from: Path | None,
    *,
    primitives: bool,
) -> Answer:
    if out:
        refuse_if_used(out)
    subject, criterion, about = _named(problem, load(problem, reading), reading, seed, criterion)
    if not isinstance(model := listed(subject), SMDP):
        raise InputError(f"{problem} is an environment, with no model to solve. Use sojourn train.")
    best = solve(model, **criterion, tolerance=tolerance)
    if options_from is None:
        return _saved(best, about, out)
    from sojourn.options.compiled import option_model
    from sojourn.training.inheritance import inheritance

    options = inheritance(options_from).as_tables()
    compiled = option_model(model, options, primitives=primitives, **criterion)
    over = solve(compiled, discount_factor=criterion.get("discount_factor"), tolerance=tolerance)
    return _saved(
        over,
        about
        | _beside(over, best)
        | {
            "options": len(options),
            "settings": {"options_from": str(options_from), "primitives": primitives},
        },
        out,
    )


def evaluate_named(
    problem: str,
    policy: Path,
    reading: Reading,
    seed: int,
    criterion: dict[str, Any],
    tolerance: float,
    out: Path | None,
    steps: int | None,
) -> Answer:
    from sojourn.api.evaluate import evaluate

    if out:
        refuse_if_used(out)
    subject = load_beside(problem, policy, reading, None)
    subject, criterion, about = _named(problem, subject, reading, seed, criterion)
    about["settings"] = {"policy": str(policy), "steps": steps} | criterion
    worth = evaluate(
        subject, policy, **criterion, tolerance=tolerance, steps=steps, seed=seed, **asdict(reading)
    )
    if isinstance(worth, Solution):
        return _saved(
            worth, about | _beside(worth, solve(subject, **criterion, tolerance=tolerance)), out
        )
    answer = (
        about
        | asdict(worth)
        | {"gain": worth.score if worth.steady and worth.measure.endswith("time") else None}
    )
    if out:
        with filling(out) as folder:
            write_versioned(folder / SOLUTION, answer | {"seed": seed, "versions": versions()})
    return answer


def _beside(solution: Solution, best: Solution) -> Answer:
    loss = solution.model.sign * (solution.score - best.score)
    tied = loss <= solution.error_bound + best.error_bound
    return plain({"optimal_score": best.score, "loss": 0.0 if tied else loss})


def _saved(solution: Solution, about: Answer, out: Path | None) -> Answer:
    states, start = solution.model.states, solution.model.start
    answer: Answer = about | solution.to_dict() | {"score": plain(solution.score)}
    answer["start"] = label(states[start[0]]) if len(start) == 1 else "the start states, on average"
    if len(states) <= _MOST_SHARES:
        answer["time_shares"] = dict(
            zip(answer["values"], solution.time_shares.tolist(), strict=True)
        )
    if out:
        from sojourn.report.figures import solution_figures
        from sojourn.report.style import save_all
        from sojourn.sheets.writer import write_csv

        with filling(out) as folder:
            write_csv(solution.to_frame().reset_index(), folder / "policy.csv")
            write_csv(solution.regrets(), folder / "regrets.csv")
            save_all(solution_figures(answer), folder)
            write_versioned(folder / SOLUTION, answer | {"versions": versions()})
    return answer
