"""How states and actions, which may be any hashable, are spelt in files and messages."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from typing import Any
from unicodedata import normalize

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?", re.ASCII)
_NUMBER_WITHIN = re.compile(
    r"((?:(?<![\w.])-)?(?:(?<![\d.])\d{1,18}\.\d{1,18}(?!\.?\d)|\d{1,18}))", re.ASCII
)


def label(value: Hashable) -> str:
    """The text of a state or action. A tuple's parts are joined by commas: (3, 6) is `3,6`."""
    if not isinstance(value, tuple):
        return str(value)
    return ",".join(f"({label(part)})" if isinstance(part, tuple) else str(part) for part in value)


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
    """`1` for `1.0`, `0.5` for `0.50`, `0.3` for `0.30000000000000004`; other text as it is."""
    if "." not in text or not _DECIMAL.fullmatch(text):
        return text
    whole, _, decimals = text.partition(".")
    return f"{float(text):.15g}" if decimals.strip("0") else str(int(whole))


def number_spellings(labels: Collection[str]) -> dict[str, str]:
    """A common spelling for labels that are one number, as pandas writes 1.0 for 1 beside a gap."""
    alike: dict[str, list[str]] = defaultdict(list)
    for text in labels:
        if "." in text and (plain := plain_number(text)) != text:
            alike[plain].append(text)
    if _is_an_outline(labels, alike):
        return {}
    twins = {plain for plain, texts in alike.items() if plain in labels or len(texts) > 1}
    if any("." not in plain for plain in twins):
        twins |= {plain for plain in alike if "." not in plain}
    spellings = {text: plain for plain in twins for text in alike[plain]}
    with_commas = {text: text[:-2] for text in labels if "," in text}
    if all(text.endswith(",0") for text in with_commas) and any(
        whole in labels for whole in with_commas.values()
    ):
        spellings |= with_commas
    return spellings


def _is_an_outline(labels: Collection[str], alike: dict[str, list[str]]) -> bool:
    """Whether the labels run 1.1, …, 1.9, 1.10, as parts and sections are numbered."""
    tenths = (text for texts in alike.values() for text in texts if text.endswith(".10"))
    outline = any(all(f"{text[:-2]}{k}" in labels for k in range(1, 10)) for text in tenths)
    return outline and not any(re.search(r"\.0\d", text) for text in labels)


def json_action(action: Hashable, *, continuous: bool) -> Any:
    """An action in JSON: its label, or if it is a point of an interval or box, its numbers."""
    if not continuous:
        return label(action)
    return list(action) if isinstance(action, tuple) else action


def coordinates(labels: Iterable[str]) -> list[list[float]] | None:
    """The labels as points, if each is the same number of numbers, such as `3,6` or `3_6`."""
    try:
        points = [[float(part) for part in text.replace("_", ",").split(",")] for text in labels]
    except ValueError:
        return None
    alike = len(set(map(len, points))) == 1
    return points if alike and all(math.isfinite(sum(point)) for point in points) else None
