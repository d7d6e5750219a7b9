"""Finds a table's header, and the headings in it that Sojourn reads."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

from sojourn.core.errors import InputError, did_you_mean
from sojourn.sheets.source import MAX_COLUMNS, Cells, Header, Source, at_width

_HEADER_WITHIN = 1000
FOR_WORDS = re.compile(r"(note|comment|remark|description)s?", re.IGNORECASE)


class MissingColumn(InputError):
    """No header has all of the required columns. The file may be a table of another kind."""


def key_of(heading: str) -> str:
    """A heading without its case, spacing, punctuation or bracketed unit."""
    return re.sub(r"[(\[][^(\[]*[)\]]\s*$|[\W_]", "", heading.casefold())


class Wanted:
    """The columns to look for. `column` maps some of their names to the user's headings."""

    def __init__(
        self, required: Sequence[str], optional: Collection[str], column: Mapping[str, str]
    ) -> None:
        self.required = required
        self.by_key = {key_of(name): name for name in (*required, *optional)}
        self.theirs = {
            self.by_key[key]: heading
            for name, heading in column.items()
            if (key := key_of(name)) in self.by_key
        }

    def chosen(self, cells: Cells) -> list[tuple[int, str]]:
        """The place of each heading that the user named."""
        found = []
        for name, heading in self.theirs.items():
            for form in (str.strip, _loose, key_of):
                if places := [
                    i for i, cell in enumerate(cells) if form(cell) == form(heading) != ""
                ]:
                    found += [(place, name) for place in places]
                    break
        return found

    def named(self, cells: Cells) -> list[tuple[int, str]]:
        """The place and name of each column that is read."""
        chosen = self.chosen(cells := cells[:MAX_COLUMNS])
        places, names = {place for place, _ in chosen}, {name for _, name in chosen}
        ours = [
            (place, name)
            for place, cell in enumerate(cells)
            if (name := self.by_key.get(key_of(cell))) and name not in names and place not in places
        ]
        # A heading is switched off by #, but NumPy puts one before the whole header.
        shown = [(place, name) for place, name in ours if not cells[place].lstrip().startswith("#")]
        after_numpy_hash = [
            (0, name) for place, name in ours if not place and name not in dict(shown).values()
        ]
        return sorted({*chosen, *shown, *after_numpy_hash})

    def missing(self, cells: Cells) -> list[str]:
        present = {name for _, name in self.named(cells)}
        return [name for name in self.required if name not in present]


def _loose(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def find_table(sources: Sequence[Source], wanted: Wanted) -> tuple[Source, Header]:
    """The first separator that gives a header, or the one worksheet that has one.

    A hidden sheet counts only if no visible one has any of the headings: it may be an old copy.
    """
    found: list[tuple[Source, int, Cells]] = []
    nearest: list[Cells] = []
    in_a_workbook = True
    begun = False
    for source in sources:
        if source.hidden and begun:
            break
        number, cells = _likeliest_row(source, wanted)
        begun |= not source.hidden and len(wanted.missing(cells)) < len(wanted.required)
        nearest.append(cells)
        in_a_workbook = source.separator is None
        if not wanted.missing(cells):
            found.append((source, number, cells))
            if not in_a_workbook:
                break
    if len(found) > 1:
        names = " and ".join(source.name for source, _, _ in found)
        raise InputError(
            f"{names} each hold a table. Keep one in the workbook, or hide the others."
        )
    if not found:
        cells = min(nearest, key=lambda row: (len(wanted.missing(row)), -len(row)), default=[])
        name = wanted.missing(cells)[0]
        heading = wanted.theirs.get(name, name)
        among = " on a visible sheet" * (in_a_workbook and begun)
        raise MissingColumn(
            f"{sources[0].file}: no header with the column {heading!r} was found{among}."
            f"{did_you_mean(heading, cells[:MAX_COLUMNS])} The table needs: "
            f"{', '.join(wanted.required)}. "
            f"If it has another heading, give --column {name}=HEADING."
        )
    source, number, cells = found[0]
    return source, Header(number, cells, _names_by_place(source, cells, wanted))


def _likeliest_row(source: Source, wanted: Wanted) -> tuple[int, Cells]:
    """The first row with every required heading, or else the one with most of them.

    Of two such rows in succession the second counts: it has the subheadings, or replaces the first.
    """
    best: tuple[int, Cells] = 0, []
    fewest = len(wanted.required) + 1
    for number, cells in enumerate(islice(source.head(), _HEADER_WITHIN), 1):
        missing = len(wanted.missing(cells))
        if missing and not fewest:
            joined = _with_units(best[1], cells, wanted)
            return (number, joined) if joined else best
        if missing < fewest or not missing:
            best, fewest = (number, cells), missing
    return best


def _with_units(headings: Cells, below: Cells, wanted: Wanted) -> Cells | None:
    """The headings with their units in brackets, if the row below them is one of units."""
    units = [cell.strip().strip("()[]-–") for cell in at_width(below, len(headings))]
    labelled = any(
        units[place] for place, name in wanted.named(headings) if name in wanted.required
    )
    if labelled or "#" in "".join(units):
        return None
    if re.search(r"\d(?!/[^\W\d])", " ".join(units)):  # but for a rate's 1/h
        return None
    return [
        f"{heading} ({unit})" if unit and not heading.rstrip().endswith((")", "]")) else heading
        for heading, unit in zip(headings, units, strict=True)
    ]


def _names_by_place(source: Source, cells: Cells, wanted: Wanted) -> dict[int, str]:
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{source.name} has more than the limit of {MAX_COLUMNS:,} columns.")
    names: dict[int, str] = {}
    places: dict[str, int] = {}
    for place, name in wanted.named(cells):
        if places.setdefault(name, place) != place:
            raise InputError(
                f"{source.name} has two {name} columns, {cells[places[name]].strip()!r} and "
                f"{cells[place].strip()!r}. Rename one, or choose with --column {name}=HEADING."
            )
        if names.setdefault(place, name) != name:
            raise InputError(
                f"--column reads {cells[place].strip()!r} as both {names[place]} and {name}. Keep one."
            )
    return names
