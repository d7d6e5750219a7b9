"""Transition tables: one row for each outcome."""

import inspect
import re
from collections import defaultdict

import numpy as np

from sojourn.core.arrays import Floats, Ints, group_sums, offsets, owners
from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.labels import folded
from sojourn.core.reading import Reading
from sojourn.model.amounts import AMOUNTS, objective_of, read_costs
from sojourn.model.durations import FAMILIES, Durations, Law, fixed
from sojourn.model.events import from_rates
from sojourn.model.measure_columns import for_checking_units, measure_columns, read_measures
from sojourn.model.rows import ROUNDING, Rows, Stays
from sojourn.model.smdp import SMDP
from sojourn.sheets.header import Wanted, find_table, key_of
from sojourn.sheets.headings import refuse_absent_headings, refuse_lookalikes
from sojourn.sheets.measures import settle_time_unit
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.reader import Tabular, sheet_among, sources_of
from sojourn.sheets.sheet import Sheet
from sojourn.sheets.spans import SpanReader

_LABELS = ("state", "action", "next_state")
_NUMBERS = ("probability", "duration", "rate", *AMOUNTS["cost"], *AMOUNTS["reward"])
_MOST_ROUNDING = 0.02


def read_table(table: Tabular, reading: Reading) -> SMDP:
    sheet, measures = _sheet_with_measures(table, reading)
    sheet = sheet.with_numbers_met(("state", "next_state"), ("action",))
    sheet.refuse_maybe_comments()
    refuse_absent_headings(sheet, reading, (*_LABELS, *_NUMBERS, *measures))
    notes = [*sheet.notes, *refuse_lookalikes(sheet, _NUMBERS)]
    if len(sheet.commented_out):
        notes.append(
            f"Left out {len(sheet.commented_out):,} row(s) that start with #, "
            f"the first being row {sheet.commented_out[0]}."
        )
    time_unit = settle_time_unit(for_checking_units(sheet, measures), reading.time_unit)
    objective = objective_of(sheet.columns, sheet.source)
    uses_rates = _uses_rates(sheet)
    numbers = NumberReader(sheet, (sheet[name] for name in (*_NUMBERS, *measures) if name in sheet))
    state, action, next_state = map(sheet.labels, _LABELS)

    index = {name: i for i, name in enumerate(state.texts)}
    target = np.array([index.setdefault(name, len(index)) for name in next_state.texts], np.int32)
    order, first = _grouped(state.codes, action.codes)
    heads = order[first[:-1]]
    row_state, row_action = state.codes[heads], action.codes[heads]

    def where(row: int) -> str:
        name, chosen = state.texts[row_state[row]], action.texts[row_action[row]]
        return f"{sheet.where(heads[row])} (state {name!r}, action {chosen!r})"

    weight = _weights(sheet, numbers, "rate" if uses_rates else "probability")[order]
    durations = _durations(sheet, numbers, time_unit)
    costs = read_costs(sheet, numbers, objective)
    stays = Stays(durations, *costs, measures=read_measures(sheet, numbers, measures))[order]
    rows = Rows(first, target[next_state.codes[order]], weight, stays)
    if uses_rates:
        _refuse_near_duplicates(sheet, "state", 0 * state.codes)
        _refuse_near_duplicates(sheet, "action", state.codes)
        rows = from_rates(rows, np.ones(len(rows), bool), row_state, where).checked(where)
    else:
        _refuse_misspelt_states(sheet, target)
        miss = np.abs(group_sums(weight, first) - 1)
        rounded = miss > ROUNDING
        rows = rows.checked(where, _rounding(weight, first) if rounded.any() else ROUNDING)
        if rounded.any():
            notes.append(
                f"Rescaled probabilities that miss 1 by rounding, in {rounded.sum():,} place(s). "
                f"The largest miss is {miss.max():.2g}, at {where(int(miss.argmax()))}."
            )
    return SMDP(
        list(index),
        offsets(np.bincount(row_state, minlength=len(index))),
        action.texts,
        row_action,
        rows,
        objective,
        terminal=np.zeros(len(index), bool),
        source=sheet.source,
        notes=tuple(notes),
        time_unit=time_unit,
    )


def _sheet_with_measures(table: Tabular, reading: Reading) -> tuple[Sheet, list[str]]:
    """The table, and the names of its measures' columns, which only its header can tell."""
    sources, chosen = sources_of(table, reading), reading.column or {}
    _, header = find_table(sources, Wanted(_LABELS, _NUMBERS, chosen))
    taken = set(map(key_of, chosen.values()))
    headings = (cell.strip() for cell in header.cells if key_of(cell) not in taken)
    measures = measure_columns([*chosen, *headings])
    return sheet_among(sources, Wanted(_LABELS, (*_NUMBERS, *measures), chosen)), measures


def _refuse_near_duplicates(sheet: Sheet, name: str, owner: Ints) -> None:
    """Rates have no sum to check, so a label spelt two ways would split its events unnoticed."""
    column = sheet[name]
    plain = list(map(folded, column.texts))
    if len(set(plain)) == len(plain):
        return
    spelling: dict[tuple[int, str], int] = {}
    for place, (state, code) in enumerate(zip(owner.tolist(), column.codes.tolist(), strict=True)):
        if (first := spelling.setdefault((state, plain[code]), code)) != code:
            raise InputError(
                f"{sheet.where(place)}: the {name} {column.texts[code]!r} is spelt almost like "
                f"{column.texts[first]!r}. Spell them alike, or more differently."
            )


def _refuse_misspelt_states(sheet: Sheet, target: Ints) -> None:
    """Refuse an unreached state that looks like a typo for a reached one, which would lose an action."""
    states = sheet["state"]
    unreached = np.setdiff1d(np.arange(len(states.texts)), target).tolist()
    if not unreached:
        return
    reached = {folded(text): text for text in sheet["next_state"].texts}
    actions: dict[str, set[int]] = defaultdict(set)
    if any(reached.get(folded(states.texts[code])) for code in unreached):
        for text, action in zip(states.cells(), sheet["action"].codes.tolist(), strict=True):
            actions[text].add(action)
    for code in unreached:
        similar = reached.get(folded(text := states.texts[code]))
        if len(text) > 1 and similar and not actions[text] <= actions[similar]:
            raise InputError(
                f"{sheet.where((states.codes == code).argmax())}: the state {text!r} is spelt almost "
                f"like {similar!r}. Spell them alike, or more differently."
            )


def _uses_rates(sheet: Sheet) -> bool:
    clash = [n for n in ("probability", "duration") if n in sheet and not sheet[n].blank().all()]
    if "rate" in sheet and clash and not sheet["rate"].blank().all():
        raise InputError(
            f"{sheet.source} has both rate and {clash[0]}. Give the rates of competing events, or "
            "probabilities and durations. A cost per unit time is called cost_rate."
        )
    return "rate" in sheet and not clash


def _grouped(state: Ints, action: Ints) -> tuple[Ints, Ints]:
    """An order that groups outcomes by state and action, each as first seen; and the offsets."""
    pairs = state.astype(np.int64) * (action.max() + 1) + action
    _, first_seen, pair = np.unique(pairs, return_index=True, return_inverse=True)
    order = np.lexsort((first_seen[pair], state))
    return order, np.flatnonzero(np.diff(pair[order], prepend=-1, append=-1))


def _weights(sheet: Sheet, numbers: NumberReader, name: str) -> Floats:
    if name not in sheet:
        return np.ones(len(sheet))
    sheet.labels(name)
    weights = numbers.column(name)
    if name == "probability" and "%" in sheet[name].heading and weights.max() > 1 + ROUNDING:
        weights = np.where(sheet[name].where(lambda text: "%" in text), weights, weights / 100)
    wrong = (weights < 0) | (weights > (np.inf if name == "rate" else 1 + ROUNDING))
    if wrong.any():
        place = int(wrong.argmax())
        rule = "be ≥ 0" if name == "rate" else "lie between 0 and 1"
        raise InputError(f"{sheet.where(place)}: the {name} is {weights[place]:g}; it must {rule}.")
    return weights


def _rounding(probability: Floats, first: Ints) -> Floats:
    """How far each row could miss 1 if it was rounded to the decimals, or the digits, it shows."""
    decimals = np.full(len(probability), 12)
    for places in reversed(range(12)):
        decimals[np.abs(np.round(probability, places) - probability) < 1e-15] = places
    zeros = -np.floor(np.log10(np.where(probability, probability, 1))) - 1

    def longest(lengths: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(lengths, first[:-1])[owners(first)]

    digits = np.maximum(longest(decimals - zeros), 3)
    half_unit = 0.5 * 10.0 ** -np.minimum(longest(decimals), digits + zeros)
    allowed = 0.999 * group_sums(np.where(longest(decimals) < 2, 0, half_unit), first)
    return np.clip(allowed, ROUNDING, _MOST_ROUNDING)


def _durations(sheet: Sheet, numbers: NumberReader, unit: str | None) -> Durations:
    if "duration" not in sheet or _uses_rates(sheet):
        return Durations.fixed(np.ones(len(sheet)))
    spans = SpanReader(numbers.parse, unit, sheet["duration"].heading)
    laws = sheet.parsed("duration", lambda text: _law(text, numbers, spans))
    return Durations.of(laws)[sheet["duration"].codes]


def _law(text: str, numbers: NumberReader, spans: SpanReader) -> Law:
    if not text:
        raise InputError("the cell is empty. Give a time, or 0 for an instant transition.")
    call = re.fullmatch(r"([a-z]+)\s*\((.*)\)", text.lower()) if text.endswith(")") else None
    if call is None:
        return fixed(spans.parse(text))
    if call[1] not in FAMILIES:
        raise InputError(
            f"{text!r} is not a known duration.{did_you_mean(call[1], FAMILIES)} "
            f"Use a number or one of: {', '.join(map(_usage, FAMILIES))}."
        )
    pairs = [part.partition("=") for part in re.split(r"[,;]\s*(?=[a-z]+\s*=)", call[2])]
    if sorted(name.strip() for name, _, _ in pairs) != _PARAMETERS[call[1]]:
        raise InputError(f"{text!r} must be written {_usage(call[1])}.")
    return FAMILIES[call[1]](**{name.strip(): numbers.parameter(v.strip()) for name, _, v in pairs})


_PARAMETERS = {name: sorted(inspect.signature(law).parameters) for name, law in FAMILIES.items()}


def _usage(family: str) -> str:
    return f"{family}({', '.join(f'{name}=…' for name in inspect.signature(FAMILIES[family]).parameters)})"
