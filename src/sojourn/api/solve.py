"""`solve`. Only maps and options need Gymnasium, so what serves them is imported late."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sojourn.api.origin import name_of, origin_of
from sojourn.core.budget import check_seed
from sojourn.core.criterion import Terminal, Terms
from sojourn.core.errors import InputError
from sojourn.core.reading import Reading
from sojourn.exact.solution import Solution
from sojourn.exact.solver import TOLERANCE, pose_model, solve_model
from sojourn.limits.limit import parse_limits
from sojourn.model.smdp import SMDP
from sojourn.problems.loading import Arguments, Source, Subject, as_subject, listed
from sojourn.results.origin import Origin

if TYPE_CHECKING:
    from sojourn.training.inheritance import OptionsSource


def solve(
    model: Source,
    *,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    terminal: Terminal = None,
    subject_to: str | Sequence[str] | None = None,
    tolerance: float = TOLERANCE,
    options_from: "OptionsSource | None" = None,
    primitives: bool = False,
    seed: int = 0,
    arguments: Arguments | None = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
) -> Solution:
    """The best policy, with a bound on the error of its gains or values.

    The criterion is the long-run average per unit time, unless a discount is given. With `terminal`
    states and no discount it is the total until one is reached. So it is with a `discount_factor` of 1,
    if the model comes to rest for free.

    Args:
        model: A model, a DataFrame of outcomes, a map, or a name that `load` takes.
        discount_rate: The α of exp(-α t), or a text such as `8%/year`.
        discount_factor: In place of the rate, the discount for each unit of time.
        terminal: A state where the process ends, or a list of them.
        subject_to: Limits on the model's measures, such as `down<=0.01`. They give a LimitedSolution.
        tolerance: The largest error to accept, relative to the largest gain or value.
        options_from: Solve over these options: a run, subgoals, the folder of either, or a list.
        primitives: With options, allow the plain actions too.
        seed: Draws a map's goal.
        arguments: Keywords for the function that makes the model.
        encoding: For a file that is neither Unicode nor Windows-1252.
        column: Maps Sojourn's names for columns to the table's headings.
        time_unit: The model's unit of time, such as `day`.

    Raises:
        SolveError: If the error cannot be bounded within the tolerance.
    """
    reading = Reading(encoding, column, time_unit)
    terms = Terms(discount_rate, discount_factor, terminal)
    limits = parse_limits(() if subject_to is None else subject_to)
    if limits and options_from is not None:
        raise InputError("Options keep no measures, so they cannot be solved within limits.")
    subject = listed(as_subject(model, reading, arguments))
    origin = origin_of(
        model, terms, reading, subject.time_unit if isinstance(subject, SMDP) else None
    )
    if not isinstance(subject, SMDP):
        subject, terms, origin = _posed(subject, terms, origin, check_seed(seed))
    if limits:
        from sojourn.limits.solver import solve_within  # SciPy's linear programming is slow to load

        within = solve_within(*pose_model(subject, terms), limits, tolerance)
        return within.asked_as(replace(origin, subject_to=list(map(str, limits))))
    best = solve_model(subject, terms, tolerance)
    if options_from is None:
        return best.asked_as(origin)

    from sojourn.options.compiled import compile_options
    from sojourn.training.inheritance import inheritance

    options = inheritance(options_from).as_tables()
    compiled = compile_options(subject, options, terms, primitives=primitives)
    over = solve_model(compiled, Terms(discount_factor=terms.discount_factor), tolerance)
    settings = {"options_from": name_of(options_from, "Python objects"), "primitives": primitives}
    return over.asked_as(replace(origin, options=len(options), settings=settings), lambda: best)


def _posed(subject: Subject, terms: Terms, origin: Origin, seed: int) -> tuple[SMDP, Terms, Origin]:
    """A map becomes its model, with the goal and the criterion that `train` would give it."""
    from sojourn.problems.kinds import as_problem

    problem = as_problem(subject, seed, terms, origin.time_unit, episodic=True)
    if problem.model is None:
        name = "This" if origin.problem == Origin.problem else origin.problem
        raise InputError(f"{name} is an environment, with no model to solve. Use sojourn train.")
    if problem.grid:
        origin = replace(origin, seed=seed, map=list(problem.grid.lines), goal=problem.goal)
    return problem.model, Terms(problem.criterion.rate), origin
