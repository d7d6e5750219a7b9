"""How states and actions, which may be any hashable, are spelt in files and messages."""

import ast
import json
import math
import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol, runtime_checkable
from unicodedata import normalize

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WHOLE = re.compile(r"-?(0|[1-9]\d*)\.0", re.ASCII)
_NUMBER_WITHIN = re.compile(
    r"((?:(?<![\w.])-)?(?:(?<![\d.])\d{1,18}\.\d{1,18}(?!\.?\d)|\d{1,18}))", re.ASCII
)


@runtime_checkable
class _NamedTuple(Protocol):
    _fields: tuple[str, ...]


def label(value: Hashable) -> str:
    """The text of a state or action. A tuple's parts are joined by commas: (3, 6) is `3,6`."""
    if not isinstance(value, tuple):
        return str(value)
    return ",".join(f"({label(part)})" if isinstance(part, tuple) else str(part) for part in value)


def split_label(text: str) -> list[str]:
    """The labels of a tuple's parts."""
    return [part.removeprefix("(").removesuffix(")") for part in re.split(r",(?![^()]*\))", text)]


def parts_of(states: Sequence[Hashable]) -> list[str] | None:
    """The names of a state's parts, if the first is a named tuple and the rest are tuples as long."""
    if not isinstance(first := states[0], _NamedTuple):
        return None
    alike = all(isinstance(state, tuple) and len(state) == len(first._fields) for state in states)
    return list(first._fields) if alike else None


def literal(text: str) -> object:
    """A number, a truth value or a list as Python or JSON spells it. Anything else is text."""
    for read in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError):
            return read(text)
    return text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def folded(text: str) -> str:
    """The same for spellings that differ only in case, width or a final point."""
    return normalize("NFKC", text).casefold().rstrip(".")


def printable(text: str) -> str:
    """With each control character spelt out, so that a terminal shows it and does not obey it."""
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)


def natural_key(text: str) -> tuple[list[Any], str]:
    """Sorts `25k` before `100k`, `1.02` before `1.1`, and `-2` before `-1`."""
    parts = _NUMBER_WITHIN.split(text)
    return [_size(part) if place % 2 else part for place, part in enumerate(parts)], text


def _size(number: str) -> float:
    return float(number) if "." in number else int(number)


def plain_number(text: str) -> str:
    """`1` for `1.0`; other text as it is, since part `1.10` is not part `1.1`."""
    return text[:-2] if _WHOLE.fullmatch(text) else text


def number_spellings(labels: Collection[str]) -> dict[str, str]:
    """A common spelling for labels that are one number, as pandas writes 1.0 for 1 beside a gap."""
    spellings = {text: text[:-2] for text in labels if _WHOLE.fullmatch(text)}
    if not any(whole in labels for whole in spellings.values()):
        spellings = {}
    with_commas = {text: text[:-2] for text in labels if "," in text}
    if all(text.endswith(",0") for text in with_commas) and any(
        whole in labels for whole in with_commas.values()
    ):
        spellings |= with_commas
    return spellings


def json_action(action: Hashable, *, continuous: bool) -> Any:
    """An action in JSON: its label, or if it is a point of an interval or box, its numbers."""
    if not continuous:
        return label(action)
    return list(action) if isinstance(action, tuple) else action


def mixture_text(shares: Mapping[Hashable, float]) -> str:
    """A draw among actions, as in `service 25%, run 75%`, or for numbers `2 at 25%, 3 at 75%`."""
    names = (re.sub(r"(?<=\d)$", " at", label(action)) for action in shares)
    pairs = zip(names, shares.values(), strict=True)
    return ", ".join(f"{name} {100 * share:.4g}%" for name, share in pairs)


def coordinates(labels: Iterable[str]) -> list[list[float]] | None:
    """The labels as points, if each is the same number of numbers, such as `3,6` or `3_6`."""
    try:
        points = [[float(part) for part in text.replace("_", ",").split(",")] for text in labels]
    except ValueError:
        return None
    alike = len(set(map(len, points))) == 1
    return points if alike and all(math.isfinite(sum(point)) for point in points) else None
