"""The parts of states, read from their labels: `3,up`, `wear=3,load=2`, `3_6`, or just `wear 3`."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Ints
from sojourn.core.labels import natural_key, split_label

_AROUND_A_NUMBER = re.compile(r"(\D*?)((?:(?<![^=\s])-)?\d+(?:\.\d+)?)(\D*)")
_NAMED = re.compile(r"([^\W\d]\w*) ?= ?'?(.*?)'?")
_DATACLASS = re.compile(r"[\w.<>]+\((\w+=.*)\)")


class Part(NamedTuple):
    name: str
    values: list[str]
    """First those that are numbers, in order, and then any words."""
    numbers: list[float]
    codes: Ints
    """Each state's place among the values."""
    whole: str
    """What a word is said of: `state is broken`, where other labels are such as `wear 3`."""


def parts_in(labels: Sequence[str], names: Sequence[str] | None = None) -> list[Part]:
    """Those in which the states differ. `names` are the fields of a named tuple."""
    columns = _columns(labels)
    if names is None or len(names) != len(columns):
        names = [""] * len(columns)
    unnamed = ["state"] if len(columns) == 1 else [f"part {k + 1}" for k in range(len(columns))]
    parts = map(_part, columns, names, unnamed)
    return [part for part in parts if len(part.values) > 1]


def _columns(labels: Sequence[str]) -> list[Sequence[str]]:
    inner = (match[1] if (match := _DATACLASS.fullmatch(text)) else text for text in labels)
    pieces = list(map(split_label, inner))
    if all(len(each) == 1 for each in pieces):
        has_numbers = all(re.search(r"\d", text) for text in labels)
        if has_numbers and not all(re.fullmatch(r"[^\W\d]*\d+", text) for text in labels):
            pieces = [re.split(r"(?<=\d)_|_(?=\D)", text) for text in labels]
    return list(zip(*pieces, strict=True)) if len(set(map(len, pieces))) == 1 else [labels]


def _part(column: Sequence[str], name: str, unnamed: str) -> Part:
    texts = {text: text.strip() for text in set(column)}
    pairs = {text: _NAMED.fullmatch(shown) for text, shown in texts.items()}
    if len(keys := {pair and pair[1] for pair in pairs.values()}) == 1 and (key := keys.pop()):
        name, texts = name or key, {text: pair[2] for text, pair in pairs.items() if pair}
    split = {text: _around_its_number(shown) for text, shown in texts.items()}
    frames = Counter((each[0], each[2]) for each in split.values() if each)
    (before, after), count = frames.most_common(1)[0] if frames else (("", ""), 0)
    numbers = {
        text: each[1]
        for text, each in split.items()
        if each and count > 1 and (each[0], each[2]) == (before, after)
    }
    whole = name or unnamed
    if numbers and not (name or after) and (word := before.strip(" _-")).isalpha():
        name = word
        texts |= {text: texts[text].removeprefix(before) for text in numbers}
    order = sorted(texts, key=lambda text: (numbers.get(text, math.inf), natural_key(text)))
    place = {text: code for code, text in enumerate(order)}
    codes = np.fromiter(map(place.__getitem__, column), np.int32, len(column))
    return Part(
        name or unnamed, [texts[text] for text in order], sorted(numbers.values()), codes, whole
    )


def _around_its_number(text: str) -> tuple[str, float, str] | None:
    """The text before a label's one number, that number, and the text after it."""
    try:
        return ("", number, "") if math.isfinite(number := float(text)) else None
    except ValueError:
        match = _AROUND_A_NUMBER.fullmatch(text)
        return (match[1], float(match[2]), match[3]) if match else None
