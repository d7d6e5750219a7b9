"""The forms that records come in, and reading a file as one of them."""

from collections.abc import Sequence
from dataclasses import replace

from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.reading import Reading
from sojourn.records.guesses import sample_of
from sojourn.records.layouts import LIVES, LOG, WORK_ORDERS, Form
from sojourn.records.suggestion import WrongForm, suggest
from sojourn.sheets.header import MissingColumn, Wanted, key_of
from sojourn.sheets.headings import refuse_absent_headings
from sojourn.sheets.reader import Tabular, filled_in, sheet_among, sources_of
from sojourn.sheets.sheet import Sheet

__all__ = ["LIVES", "LOG", "WORK_ORDERS", "Form", "read_records"]

_ADDED_UP = ("duration", "cost", "end_cost", "reward", "end_reward")
_CURRENCY = ("currency", "currencycode", "curr", "ccy", "währung")


def read_records(
    records: Tabular, forms: Sequence[Form], reading: Reading, also: Sequence[str] = ()
) -> tuple[Form, Sheet]:
    """Read the records as the first of `forms` that fits. Headings in `also` become columns too."""
    sources, column = sources_of(records, reading), reading.column or {}
    named = set(map(key_of, column))
    missing: dict[Form, MissingColumn] = {}
    # A --column that only one form knows says which is meant.
    tried = sorted(forms, key=lambda form: len(named - set(map(key_of, form.names))))
    for form in tried:
        try:
            sheet = sheet_among(sources, Wanted(form.required, form.optional, column))
        except MissingColumn as error:
            missing[form] = error
            continue
        sheet.refuse_maybe_comments()
        refuse_absent_headings(sheet, reading, form.names)
        _refuse_merged_amounts(sheet)
        _refuse_several_currencies(sheet)
        for heading in also:
            sheet = _with_heading(sheet, heading)
        labels = [(name,) for name in ("action", "unit", "type", *also)]
        return form, sheet.with_numbers_met(("state", "next_state"), *labels)
    if suggestion := suggest(sources, reading):
        raise WrongForm(suggestion)
    meant = max(tried, key=lambda form: len(named & set(map(key_of, form.required))))
    others = [form for form in (LOG, LIVES, WORK_ORDERS) if form is not meant]
    headings = ", ".join(map(repr, list(sample_of(sources))[:30]))
    shown = [f"Its columns seem to be: {headings}."] * bool(headings)
    raise InputError("\n".join([str(missing[meant]), *shown, *map(_required_columns_text, others)]))


def _required_columns_text(form: Form) -> str:
    return (
        f"sojourn {form.command} reads {form.about}, from the columns {', '.join(form.required)}."
    )


def _refuse_merged_amounts(sheet: Sheet) -> None:
    for name in _ADDED_UP:
        if name in sheet.merged:
            raise InputError(
                f"{sheet.source}, row {sheet.merged[name]}: {name} is merged with the cell above, so "
                "it may be each row's or their total. Give each row its own."
            )


def _refuse_several_currencies(sheet: Sheet) -> None:
    if not any("cost" in name or "reward" in name for name in sheet.columns):
        return
    for column in sheet.unread:
        says = key_of(column.heading) in _CURRENCY
        if says and len(named := sorted({text.upper() for text in column.texts if text})) > 1:
            raise InputError(
                f"{sheet.source}: {column.heading!r} has both {named[0]} and {named[1]}. Convert "
                "the amounts to one currency, and then start that heading with #."
            )


def _with_heading(sheet: Sheet, heading: str) -> Sheet:
    if heading in sheet:
        return sheet
    columns = [*sheet.others, *sheet.columns.values()]
    headings = [column.heading for column in columns]
    found = Wanted((), ["group"], {"group": heading}).chosen(headings)
    if len(found) != 1:
        raise InputError(
            f"{sheet.source} has {'more than one' if found else 'no'} column {heading!r}."
            f"{'' if found else did_you_mean(heading, headings)} "
            f"Its columns are: {', '.join(map(repr, headings[:30]))}."
        )
    column = columns[found[0][0]]
    others = [other for other in sheet.others if other is not column]
    column = filled_in(column) if len(others) < len(sheet.others) else column
    return replace(sheet, columns=sheet.columns | {heading: column}, others=others)
