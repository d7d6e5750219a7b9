"""How states and actions, which may be any hashable, are spelt in files and messages."""

import math
import re
from collections.abc import Hashable, Iterable
from typing import Any
from unicodedata import normalize


def label(value: Hashable) -> str:
    """The text of a state or action. A tuple's parts are joined by commas: (3, 6) is `3,6`."""
    if not isinstance(value, tuple):
        return str(value)
    return ",".join(f"({label(part)})" if isinstance(part, tuple) else str(part) for part in value)


def folded(text: str) -> str:
    """The same for spellings that differ only in case, width or a final point."""
    return normalize("NFKC", text).casefold().rstrip(".")


def natural_key(text: str) -> tuple[list[Any], str]:
    """Sorts `25k` before `100k`."""
    parts = re.split(r"(\d{1,18})", text)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], text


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
