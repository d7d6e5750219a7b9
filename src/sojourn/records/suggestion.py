"""Suggests a command that would read a file, when the command given could not."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from sojourn.core.errors import InputError
from sojourn.core.reading import Reading
from sojourn.records.guesses import (
    Sample,
    guess_columns,
    guess_work_types,
    holds_work_types,
    sample_of,
)
from sojourn.records.layouts import LIVES, LOG, MODEL, WORK_ORDERS, Form
from sojourn.sheets.header import Wanted, key_of
from sojourn.sheets.source import FRAME, Source

_EXAMPLE_COSTS = {"planned_cost": 1, "failure_cost": 5}


@dataclass(frozen=True)
class Suggestion:
    file: str
    form: Form
    headings: Mapping[str, str]
    """The heading of each column that would be read, by our name for it."""
    keywords: Mapping[str, object]
    types: Sequence[str]
    """The types of work order in the first rows."""

    @property
    def may_be_a_model(self) -> bool:
        """A transition table has states and actions too, and may call its durations `time`."""
        like_one = "next_state" in self.headings or "unit" not in self.headings
        return self.form is MODEL or (self.form is LOG and like_one)

    def beside(self, given: Mapping[str, object]) -> "Suggestion":
        """The suggestion, with the other settings that the user gave to the same command."""
        kept = {name: value for name, value in given.items() if value not in (None, [], ())}
        kept.pop("column", None)
        return replace(self, keywords={**self.keywords, **kept})

    def __str__(self) -> str:
        lacks_costs = self.form in (LIVES, WORK_ORDERS) and "cost" not in self.headings
        examples = {
            name: cost
            for name, cost in _EXAMPLE_COSTS.items()
            if lacks_costs and name not in self.keywords
        }
        spell = _call if self.file == FRAME else _command_line
        lines = [
            f"{self.file} seems to be {self.form.about}. To read it so:",
            f"  {spell(self.form.command, self.file, {**self.keywords, **examples})}",
        ]
        if self.keywords.get("column"):
            lines.append("Check the columns, which are guessed from the headings and the cells.")
        if self.types:
            verb = "Check" if "failure" in self.keywords else "Add"
            lines.append(
                f"{verb} --failure and --planned, the types of work that renew a unit after a failure "
                f"and before one. The first rows have: {', '.join(map(repr, self.types[:12]))}."
            )
        if self.form is MODEL:
            lines.append("To fit it as a log, start the heading of its probabilities with #.")
        if examples:
            lines.append("The costs there are only examples: put in your own.")
        return "\n".join(lines)


class WrongForm(InputError):
    """The records need another command, or --column."""

    def __init__(self, suggestion: Suggestion) -> None:
        super().__init__(suggestion)
        self.suggestion = suggestion


def is_probability_heading(heading: str) -> bool:
    return not heading.startswith("#") and bool(
        re.fullmatch("p|prob|probab.*|chance", key_of(heading))
    )


def as_a_model(file: str) -> Suggestion:
    return Suggestion(file, MODEL, {}, {}, [])


def suggest(sources: Sequence[Source], reading: Reading) -> Suggestion | None:
    """None if no form fits, or if a --column names a heading that is not there."""
    sample, column = sample_of(sources), reading.column or {}
    if len(Wanted((), list(column), column).chosen(list(sample))) < len(column):
        return None
    guesses = {
        form: guess_columns(sample, form.names, column) for form in (LOG, LIVES, WORK_ORDERS)
    }
    fitting = [form for form, headings in guesses.items() if _fits(form, headings, sample)]
    weighted = any(map(is_probability_heading, sample))
    if weighted and "next_state" in guesses[LOG]:
        return as_a_model(sources[0].file)
    if weighted or "next_state" in guesses[LOG]:
        fitting = [form for form in fitting if form is LOG]
    if not fitting:
        return None
    form = min(fitting, key=lambda form: _preference(form, guesses[form], sample))
    headings = guesses[form]
    types = sorted(set(sample[headings["type"]])) if form is WORK_ORDERS else []
    failure, planned, installed = guess_work_types(types)
    keywords = {
        "column": {name: h for name, h in headings.items() if key_of(h) != key_of(name)},
        "failure": failure,
        "planned": planned,
        "installed": installed,
        "encoding": reading.encoding,
        "time_unit": reading.time_unit,
    }
    needed = {name: value for name, value in keywords.items() if value}
    return Suggestion(sources[0].file, form, headings, needed, types)


def _fits(form: Form, headings: Mapping[str, str], sample: Sample) -> bool:
    if not set(form.required) <= set(headings):
        return False
    if form is not LOG:
        return True
    # Whether a job was a breakdown is nobody's choice, so it must not be offered as the action.
    named = all(key_of(headings[name]) == name for name in LOG.required)
    timed = "time" in headings or "next_state" in headings
    return timed and (named or not holds_work_types(sample[headings["action"]]))


def _preference(form: Form, headings: Mapping[str, str], sample: Sample) -> tuple[bool, bool]:
    """A sort key, likeliest form first: one with our own headings, then one with types such as CM and PM."""
    ours = all(key_of(headings[name]) == name for name in form.required)
    return not ours, not (form is WORK_ORDERS and holds_work_types(sample[headings["type"]]))


def _call(command: str, _file: str, keywords: Mapping[str, object]) -> str:
    table = 'sojourn.SMDP.read("table.csv")' if command == "solve" else "frame"
    arguments = [table, *(f"{name}={value!r}" for name, value in keywords.items())]
    return f"sojourn.{command}({', '.join(arguments)})"


def _command_line(command: str, file: str, keywords: Mapping[str, object]) -> str:
    flags = [word for name, value in keywords.items() for word in _flag(name, value)]
    return " ".join(map(_quoted, ["sojourn", command, file, *flags]))


def _flag(name: str, value: object) -> Iterator[str]:
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, bool):
        yield flag if value else {"day_first": "--month-first", "readings": "--labels"}[name]
        return
    if isinstance(value, dict):
        value = [f"{ours}={theirs}" for ours, theirs in value.items()]
    for each in value if isinstance(value, list) else [value]:
        yield from (flag, str(each).removesuffix(".0") if isinstance(each, float) else str(each))


def _quoted(word: str) -> str:
    """Double quotes serve Windows too, but leave a few marks open to a POSIX shell."""
    quoted = shlex.quote(word)
    return quoted if quoted == word or re.search(r'[$`"!]|\\(\\|$)', word) else f'"{word}"'
