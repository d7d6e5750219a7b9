"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Problem = Annotated[
    str,
    Argument(
        help="A built-in name, a table (.csv, .xlsx), a map (.txt), a Gymnasium id, or file.py:name.",
        show_default=False,
    ),
]
DiscountRate = Annotated[float | None, Option(metavar="R", help="Discount by exp(-R t).")]
DiscountFactor = Annotated[
    float | None, Option(metavar="G", help="Discount by G per unit time: the rate -ln G.")
]
Terminal = Annotated[
    list[str] | None, Option(metavar="STATE", help="A state where the process ends. Repeatable.")
]
Seed = Annotated[int, Option(min=0, help="Seeds all randomness, such as the draw of a map's goal.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="A new folder for the results.")]
Jobs = Annotated[
    int | None, Option(min=1, help="The most cores to use. It never changes a result.")
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers to use.")
]
OptionsFrom = Annotated[
    Path | None, Option(metavar="RUN", help="A run, or saved subgoals, whose options to use.")
]
ProblemAgain = Annotated[
    str | None, Option("--problem", metavar="FILE.py:NAME", help="For a run whose problem is code.")
]
Device = Annotated[str | None, Option(metavar="auto|cpu|cuda", help="Where a network runs.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]


def criterion(
    rate: float | None, factor: float | None, terminal: list[str] | None
) -> dict[str, Any]:
    return {"discount_rate": rate, "discount_factor": factor, "terminal": terminal or None}
