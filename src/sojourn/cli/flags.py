"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sojourn.core.criterion import rate_per_unit
from sojourn.core.errors import InputError
from sojourn.core.labels import literal
from sojourn.core.reading import AS_IT_IS, Reading

Problem = Annotated[
    str,
    Argument(
        help="A built-in name, a table (.csv, .xlsx), a map (.txt), a Gymnasium id, or file.py:name.",
        show_default=False,
    ),
]
DiscountRate = Annotated[
    str | None, Option(metavar="R", help="Discount by exp(-R t), or by a rate such as 8%/year.")
]
DiscountFactor = Annotated[
    float | None, Option(metavar="G", help="Discount by G per unit time: the rate -ln G.")
]
Terminal = Annotated[
    list[str] | None, Option(metavar="STATE", help="A state where the process ends. Repeatable.")
]
Start = Annotated[
    str | None,
    Option(metavar="STATE", help="Where the process begins, if not at the model's start."),
]
Horizon = Annotated[
    str | None, Option(metavar="T", help='Count only until this time, such as 365 or "5 years".')
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="For a file that is neither Unicode nor Windows-1252.")
]
Column = Annotated[
    list[str] | None,
    Option(metavar="NAME=HEADING", help="Read your heading as one of Sojourn's. Repeatable."),
]
TimeUnit = Annotated[
    str | None, Option(metavar="UNIT", help="The model's unit of time, such as hour or day.")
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
Arguments = Annotated[
    list[str] | None,
    Option(
        "--argument",
        metavar="NAME=VALUE",
        help="For gymnasium.make, or the function that makes the problem. Repeatable.",
    ),
]
AgentAgain = Annotated[
    str | None, Option("--agent", metavar="FILE.py:NAME", help="For a run of your own agent.")
]
NetworkAgain = Annotated[
    str | None, Option("--network", metavar="FILE.py:NAME", help="For a run with your own network.")
]
ProblemAgain = Annotated[
    str | None, Option("--problem", metavar="FILE.py:NAME", help="For a run whose problem is code.")
]
Device = Annotated[str | None, Option(metavar="auto|cpu|cuda", help="Where a network runs.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]


def pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    found = {}
    for pair in given or []:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{flag} takes NAME=VALUE, not {pair!r}.")
        found[name.strip().replace("-", "_")] = value.strip()
    return found


def arguments(given: list[str] | None) -> dict[str, object] | None:
    return {name: literal(text) for name, text in pairs("--argument", given).items()} or None


def reading(encoding: str | None, column: list[str] | None, time_unit: str | None) -> Reading:
    headings: dict[str, str] = {}
    for pair in column or []:
        name, _, heading = (part.strip() for part in pair.partition("="))
        if not (name and heading):
            raise InputError(f"--column takes NAME=HEADING, as in duration=days, not {pair!r}.")
        if headings.setdefault(name, heading) != heading:
            raise InputError(f"--column gives {name} two headings. Keep one.")
    return Reading(encoding, headings, time_unit)


def criterion(
    rate: str | None, factor: float | None, terminal: list[str] | None, reading: Reading = AS_IT_IS
) -> dict[str, Any]:
    """Without --time-unit, a rate such as 8%/year stays text: the model may know its own unit."""
    waits = rate is not None and "%" in rate and not reading.time_unit
    discount = rate if waits else rate_per_unit(rate, reading.time_unit)
    return {"discount_rate": discount, "discount_factor": factor, "terminal": terminal or None}
