"""How every figure looks. Figures are made without pyplot, so a user's own are left alone."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sojourn.core.labels import printable

Figures = Iterator[tuple[str, Figure]]
"""Each with the name of its file."""

INK, MUTED, WALL = "#1f2937", "#9ca3af", "#4b5563"
COLOURS = ("#2563eb", "#ea580c", "#16a34a", "#9333ea", "#db2777", "#0891b2", "#ca8a04", "#64748b")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def literal(text: Any, longest: int = 60) -> str:
    """A user's text, which Matplotlib must not read as mathematics."""
    text = printable(str(text))
    if len(text) > longest:  # long names often differ only at their end
        text = f"{text[: longest - longest // 3 - 1]}…{text[-(longest // 3) :]}"
    return text.replace("$", r"\$")


def chart(title: str, x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.set_title(title, loc="left", color=INK, fontsize=11)
    axes.set(xlabel=x, ylabel=y, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e5e7eb")
    return figure, axes


def save(figure: Figure, file: Path | BinaryIO) -> None:
    with warnings.catch_warnings():
        # A label in a script that the font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, dpi=max(130, figure.dpi), format="png", metadata={"Software": None})


def save_all(figures: Iterable[tuple[str, Figure]], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, figure in figures:
        save(figure, folder / f"{name}.png")
