"""`solve`. Only maps and options need Gymnasium, so what serves them is imported late."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypedDict, Unpack, overload

from sojourn.api.origin import name_of, origin_of
from sojourn.api.question import Question
from sojourn.core.activity import displayed
from sojourn.core.budget import check_seed
from sojourn.core.criterion import Terminal, Terms
from sojourn.core.errors import InputError
from sojourn.core.reading import Reading
from sojourn.exact.answer import Answer
from sojourn.exact.solution import Solution
from sojourn.limits.limit import parse_limits
from sojourn.model.smdp import SMDP
from sojourn.problems.loading import Arguments, Source, Subject, as_subject, listed
from sojourn.results.origin import Origin
from sojourn.rules.rule import share_to_lose, with_rule

if TYPE_CHECKING:
    from sojourn.horizons.solution import HorizonSolution
    from sojourn.policies.reader import PolicyLike
    from sojourn.training.inheritance import OptionsSource
    from sojourn.training.run import Run


class _Keywords(TypedDict, total=False):
    """Those that do not change the type of the answer."""

    discount_rate: float | str | None
    discount_factor: float | None
    terminal: Terminal
    start: Hashable
    subject_to: str | Sequence[str] | None
    rule: bool
    rule_loss: float | str | None
    vary: str | Mapping[str, Iterable[object]] | None
    practice: "Run | PolicyLike | None"
    tolerance: float | None
    options_from: "OptionsSource | None"
    primitives: bool
    seed: int
    arguments: Arguments | None
    encoding: str | None
    column: dict[str, str] | None
    time_unit: str | None
    progress: bool


@overload
def solve(model: Source, *, horizon: None = None, **keywords: Unpack[_Keywords]) -> Solution: ...
@overload
def solve(
    model: Source, *, horizon: float | str, **keywords: Unpack[_Keywords]
) -> "HorizonSolution": ...
@overload
def solve(
    model: Source, *, horizon: float | str | None, **keywords: Unpack[_Keywords]
) -> Answer: ...
def solve(
    model: Source,
    *,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    terminal: Terminal = None,
    start: Hashable = None,
    horizon: float | str | None = None,
    subject_to: str | Sequence[str] | None = None,
    rule: bool = False,
    rule_loss: float | str | None = None,
    vary: str | Mapping[str, Iterable[object]] | None = None,
    practice: "Run | PolicyLike | None" = None,
    tolerance: float | None = None,
    options_from: "OptionsSource | None" = None,
    primitives: bool = False,
    seed: int = 0,
    arguments: Arguments | None = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
    progress: bool = True,
) -> Answer:
    """The best policy, with a bound on the error of its gains or values.

    The criterion is the long-run average per unit time, unless a discount is given. With `terminal`
    states and no discount it is the total until one is reached. So it is with a `discount_factor` of 1,
    if the model comes to rest for free.

    Args:
        model: A model, a DataFrame of outcomes, a map, or a name that `load` takes.
        discount_rate: The α of exp(-α t), or a text such as `8%/year`.
        discount_factor: In place of the rate, the discount for each unit of time.
        terminal: A state where the process ends, or a list of them.
        start: The state from which the score and the limits count. By default the model's own start.
        horizon: Count only until this time, or a text such as `5 years`. It gives a HorizonSolution.
        subject_to: Limits on the model's measures, such as `down<=0.01`. They give a LimitedSolution.
        rule: Also find the fewest sentences that come close to the best policy.
        rule_loss: The share of the score that they may lose, such as 0.05 or `5%`. By default 1%.
        vary: Also solve for these values of an argument of the model's function, as `{"price": [1, 2]}`.
        practice: A policy to set beside the best one, in any form that `evaluate` takes.
        tolerance: The largest error to accept, relative to the largest gain or value. By default 1e-8.
        options_from: Solve over these options: a run, subgoals, the folder of either, or a list.
        primitives: With options, allow the plain actions too.
        seed: Draws a map's goal.
        arguments: Keywords for the function that makes the model.
        encoding: For a file that is neither Unicode nor Windows-1252.
        column: Maps Sojourn's names for columns to the table's headings.
        time_unit: The model's unit of time, such as `day`.
        progress: Whether to show on a terminal what a long solve is doing.

    Raises:
        SolveError: If the error cannot be bounded within the tolerance.
    """
    reading = Reading(encoding, column, time_unit)
    terms = Terms(discount_rate, discount_factor, terminal, start)
    limits = parse_limits(() if subject_to is None else subject_to)
    share = share_to_lose(rule_loss) if rule or rule_loss is not None else None
    _refuse_together(
        horizon=horizon, subject_to=limits or None, rule=share, options_from=options_from
    )
    _refuse_together(options_from=options_from, vary=vary)
    variation = None
    if vary is not None:
        from sojourn.api.what_if import Variation

        variation = Variation.of(vary, model, reading, arguments)
        arguments = variation.arguments
    with displayed(progress):
        subject = listed(as_subject(model, reading, arguments))
    origin = origin_of(
        model, terms, reading, subject.time_unit if isinstance(subject, SMDP) else None
    )
    if not isinstance(subject, SMDP):
        subject, terms, origin = _posed(subject, terms, origin, check_seed(seed))
    question = Question(terms, limits, horizon, tolerance)
    with displayed(progress):
        usual = None if practice is None else question.worth(practice, subject, reading)
        best = replace(question.best(subject), practice=usual)
    if options_from is not None:
        return _over_options(subject, question, options_from, origin, best, primitives=primitives)
    if share is not None and isinstance(best, Solution):
        best = with_rule(best, share)
    if variation:
        best = replace(best, vary=variation.explored(question, usual or best))
    named = None if practice is None else name_of(practice, "a Python object")
    return best.asked_as(
        replace(origin, subject_to=list(map(str, limits)) or None, practice_from=named)
    )


def _refuse_together(**asked: object) -> None:
    if len(given := [name for name, value in asked.items() if value is not None]) > 1:
        flags = " and ".join(f"--{name.replace('_', '-')}" for name in given)
        raise InputError(f"{flags} cannot be given together. Ask for one at a time.")


def _over_options(
    model: SMDP,
    question: Question,
    source: "OptionsSource",
    origin: Origin,
    best: Answer,
    *,
    primitives: bool,
) -> Answer:
    from sojourn.options.compiled import compile_options
    from sojourn.training.inheritance import inheritance

    options = inheritance(source).as_tables()
    compiled = compile_options(model, options, question.terms, primitives=primitives)
    terms = Terms(discount_factor=question.terms.discount_factor)
    over = replace(replace(question, terms=terms).best(compiled), practice=best.practice)
    settings = {"options_from": name_of(source, "Python objects"), "primitives": primitives}
    return over.asked_as(replace(origin, options=len(options), settings=settings), lambda: best)


def _posed(subject: Subject, terms: Terms, origin: Origin, seed: int) -> tuple[SMDP, Terms, Origin]:
    """A map becomes its model, with the goal and the criterion that `train` would give it."""
    from sojourn.problems.kinds import as_problem

    problem = as_problem(subject, seed, replace(terms, start=None), origin.time_unit, episodic=True)
    if problem.model is None:
        name = "This" if origin.problem == Origin.problem else origin.problem
        raise InputError(f"{name} is an environment, with no model to solve. Use sojourn train.")
    if problem.grid:
        origin = replace(origin, seed=seed, map=list(problem.grid.lines), goal=problem.goal)
    return problem.model, Terms(problem.criterion.rate, start=terms.start), origin
