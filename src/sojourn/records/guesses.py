"""Guesses which of a table's columns are the ones Sojourn reads, from their headings and cells.

A guess only ever goes into a suggestion, which the user reads before running it.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from sojourn.sheets.dates import is_dated
from sojourn.sheets.header import Wanted
from sojourn.sheets.source import MAX_COLUMNS, Cells, Source, at_width

Sample = dict[str, list[str]]
"""The non-empty cells of the first rows, by heading."""

_FAILURE = re.compile(
    r"\b(cm|em|bd|bm|corr\w*|break\w*|fail\w*|fault\w*|emergency|unplanned|unscheduled|reactive)\b",
    re.IGNORECASE,
)
_PLANNED = re.compile(r"\b(pm|ppm|prev\w*|planned|scheduled|overhaul)\b", re.IGNORECASE)
_DOWN, _UP = re.compile("down|offline", re.IGNORECASE), re.compile("up|online", re.IGNORECASE)
_NO_RENEWAL = re.compile(r"insp|check|lub|clean|calib|test|survey", re.IGNORECASE)

_SAMPLE_ROWS, _HEADER_WITHIN = 1000, 30
_NUMBER = re.compile(r"\W*\d[\d\W]*(e[-+]?\d+)? ?[a-z]{0,6}", re.IGNORECASE)
_YES_OR_NO = re.compile(
    r"[01]([.,]0+)?|[yntfs]|yes|no|true|false|fail\w*|susp\w*|censored|running", re.IGNORECASE
)
_FEW = 30


def _are_dates(cells: Cells) -> bool:
    return all(is_dated([cell]) for cell in cells[:50])


def _are_numbers(cells: Cells) -> bool:
    return all(map(_NUMBER.fullmatch, cells[:50])) and not _are_dates(cells)


def _are_amounts(cells: Cells) -> bool:
    return _are_numbers(cells) and not _are_yes_or_no(cells)


def _are_yes_or_no(cells: Cells) -> bool:
    return all(map(_YES_OR_NO.fullmatch, cells))


def _failed_or_suspended(cells: Cells) -> bool:
    return _are_yes_or_no(cells) and {cell[0].lower() for cell in cells} == {"f", "s"}


def _up_or_down(cells: Cells) -> bool:
    return all(_UP.fullmatch(cell) or _DOWN.fullmatch(cell) for cell in cells)


def _are_not_dates(cells: Cells) -> bool:
    return not _are_dates(cells)


def _few_labels(cells: Cells) -> bool:
    return len(set(cells)) <= _FEW and not (
        _are_numbers(cells) or _are_dates(cells) or _are_yes_or_no(cells)
    )


def _many_names(cells: Cells) -> bool:
    return 2 < len(set(cells)) < len(cells) and not (_are_numbers(cells) or _are_dates(cells))


def holds_work_types(cells: Cells) -> bool:
    known = [cell for cell in cells if _FAILURE.search(cell) or _PLANNED.search(cell)]
    return _few_labels(cells) and 4 * len(known) >= len(cells)


def guess_work_types(types: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """The types that seem to renew a unit after a failure, before one, and to start its service."""
    renewals = [each for each in types if not _NO_RENEWAL.search(each)]
    failures = [each for each in renewals if _FAILURE.search(each) or _DOWN.fullmatch(each)]
    planned = [each for each in renewals if _PLANNED.search(each) and each not in failures]
    return failures, planned, [each for each in renewals if _UP.fullmatch(each)]


class _Clue(NamedTuple):
    words: str
    """A pattern that the heading has, in lower case and with spaces between its words."""
    holds: Callable[[Cells], bool]


_ASSET = (
    r"\b(unit|asset|equip|machine|vehicle|serial|device|component|pump|engine|bus|truck|tag"
    r"|host|server|node)"
)
_NO_ASSET = r"type|class|model|make|cost|price|desc|status|state|\bage|hours"
_FORECAST = r"\b(plan|est|budget)"
_CLUES = {
    "state": [
        _Clue(r"^(?!.*next).*(state|condition|health|reading|wear|vibration)", _are_not_dates)
    ],
    "action": [_Clue(r"\baction|decision|choice", _are_not_dates)],
    "next_state": [_Clue(r"\b(next|to|new) (state|condition)|^(to|next)$", _are_not_dates)],
    "duration": [_Clue("duration|sojourn", _are_numbers)],
    "time": [
        _Clue(r"complet|finish|closed|done|\bend", _are_dates),
        _Clue(r"^(?!.*(due|plan|sched|target|install))", _are_dates),
        _Clue(r"\b(time|date|day|week|when|completed)\b|meter", _are_amounts),
    ],
    "type": [
        _Clue("type|kind|categ|class", holds_work_types),
        _Clue("^(?!.*(state|condition|status))", holds_work_types),
        _Clue("(work|order|job|maint|wo|event).*(type|kind|categ|class)", _few_labels),
        _Clue(r"type|kind|categ|activity|event|\b(work|job)\b", _few_labels),
        _Clue("", _up_or_down),
    ],
    "unit": [
        _Clue(rf"^(?!.*({_NO_ASSET})).*{_ASSET}.*\b(id|no|nr|number|code|tag)\b", _are_not_dates),
        _Clue(rf"^(?!.*({_NO_ASSET})).*{_ASSET}", _are_not_dates),
        _Clue(r"\bid\b|location", lambda cells: 1 < len(set(cells)) < len(cells)),
        _Clue(rf"^(?!.*({_NO_ASSET}|note|comment|\bby\b|tech))", _many_names),
    ],
    "cost": [
        _Clue(f"^(?!.*({_FORECAST})).*(total.*cost|cost.*total)", _are_numbers),
        _Clue(r"\bact.*cost|cost.*\bact(ual)?\b", _are_numbers),
        _Clue(
            r"cost(?! ?(cent|code|rate))|kosten|co[uû]t|price|amount|spend|expense|\b(usd|eur|gbp)\b",
            _are_numbers,
        ),
    ],
    "failed": [
        _Clue(r"fail|event|broke|dead|died", _are_yes_or_no),
        _Clue(r"status|observed|outcome", _are_yes_or_no),
        _Clue("", _failed_or_suspended),
    ],
    "entry_age": [_Clue(r"entry|enter|start|trunc|\bfrom\b", _are_numbers)],
    "age": [
        _Clue(r"\bage|life|\bttf\b", _are_amounts),
        _Clue(
            r"time|duration|hour|cycle|\bkm\b|mile|day|week|month|year|\b(t|stop|end)\b",
            _are_amounts,
        ),
    ],
}
"""Each name's clues, best first. Earlier names have the first pick of the columns."""


def guess_columns(
    sample: Sample, names: Sequence[str], column: Mapping[str, str]
) -> dict[str, str]:
    """A heading for each of `names` that seems to have one. Exact names and --column come first."""
    headings = list(sample)
    found = {name: headings[place] for place, name in Wanted((), names, column).named(headings)}
    for name, clues in _CLUES.items():
        if name in names and name not in found:
            free = [heading for heading in headings if heading not in found.values()]
            fitting = (
                heading
                for clue in clues
                for heading in free
                if re.search(clue.words, _words(heading)) and clue.holds(sample[heading])
            )
            if heading := next(fitting, None):
                found[name] = heading
    return {name: found[name] for name in names if name in found}


def _words(heading: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", heading[:200]).lower()


def sample_of(sources: Iterable[Source]) -> Sample:
    """The top of the table, whose header is the row of most words with rows of its length below."""
    best, sample = 1.0, {}
    for source in sources:
        rows = [row[:MAX_COLUMNS] for row in islice(source.head(), _SAMPLE_ROWS) if any(row)]
        for number, header in enumerate(rows[:_HEADER_WITHIN]):
            below = rows[number + 1 :]
            alike = sum(len(row) == len(header) for row in below) / max(len(below), 1)
            words = sum(cell.strip()[:1].isalpha() for cell in header)
            if (score := words * round(alike)) > best and not source.hidden:
                best, sample = score, _by_heading(header, below)
    return sample


def _by_heading(header: Cells, rows: list[Cells]) -> Sample:
    columns = zip(*(at_width(row, len(header)) for row in rows), strict=True)
    filled = {
        heading.strip(): [cell.strip()[:100] for cell in cells if cell.strip()]
        for heading, cells in zip(header, columns, strict=True)
    }
    return {heading: cells for heading, cells in filled.items() if heading and cells}
