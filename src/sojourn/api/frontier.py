"""`frontier`."""

from sojourn.api.origin import name_of, origin_of
from sojourn.core.criterion import Terminal, Terms
from sojourn.core.errors import InputError
from sojourn.core.reading import Reading
from sojourn.exact.solver import TOLERANCE, pose_model
from sojourn.limits.frontier import Frontier, frontier_of
from sojourn.model.smdp import SMDP
from sojourn.problems.loading import Arguments, Source, as_subject, listed


def frontier(
    model: Source,
    measure: str,
    *,
    more: bool = False,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    terminal: Terminal = None,
    tolerance: float = TOLERANCE,
    arguments: Arguments | None = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
) -> Frontier:
    """The best score for each limit on one measure, under the average or a discount.

    Args:
        model: A model, a DataFrame of outcomes, or a name that `load` takes.
        measure: The name of one of its measures.
        more: Whether more of the measure is better. By default less is.
        discount_rate: The α of exp(-α t), or a text such as `8%/year`.
        discount_factor: In place of the rate, the discount for each unit of time.
        terminal: A state where the process ends, or a list of them. It needs a discount.
        tolerance: A corner that improves on the line by less than this share is left out.
        arguments: Keywords for the function that makes the model.
        encoding: For a file that is neither Unicode nor Windows-1252.
        column: Maps Sojourn's names for columns to the table's headings.
        time_unit: The model's unit of time, such as `day`.
    """
    reading = Reading(encoding, column, time_unit)
    terms = Terms(discount_rate, discount_factor, terminal)
    subject = listed(as_subject(model, reading, arguments))
    if not isinstance(subject, SMDP):
        raise InputError(f"{name_of(model, 'This')} is not a model, and so has no measures.")
    origin = origin_of(model, terms, reading, subject.time_unit)
    return frontier_of(*pose_model(subject, terms), measure, origin, tolerance, more=more)
