"""An episode as a GIF, each frame marked with the colour of the option in force."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from sojourn.report.style import colour
from sojourn.training.episode import Frame

_WIDTH, _BORDER, _CAPTION = 360, 8, 22


def with_trail(
    frames: Iterable[Frame], cells: Sequence[tuple[int, int]], columns: int
) -> Iterator[Frame]:
    """On a map, each cell that was left keeps a dot in its option's colour."""
    trail: dict[tuple[int, int], int] = {}
    for (pixels, option), cell in zip(frames, cells, strict=True):
        image, side = Image.fromarray(pixels), pixels.shape[1] / columns
        for (row, column), earlier in trail.items():
            if (row, column) != cell:
                box = (
                    (column + 0.25) * side,
                    (row + 0.25) * side,
                    (column + 0.7) * side,
                    (row + 0.7) * side,
                )
                ImageDraw.Draw(image).ellipse(box, colour(earlier))
        trail[cell] = option
        yield np.asarray(image), option


def write_gif(frames: Iterable[Frame], path: Path, milliseconds: int) -> None:
    first, *rest = (_framed(step, *frame) for step, frame in enumerate(frames))
    durations = [milliseconds] * len(rest) + [1000]
    first.save(path, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def _framed(step: int, pixels: np.ndarray, option: int) -> Image.Image:
    height = round(_WIDTH * pixels.shape[0] / pixels.shape[1])
    frame = Image.new(
        "RGB", (_WIDTH + 2 * _BORDER, height + 2 * _BORDER + _CAPTION), colour(option)
    )
    sharp = Image.Resampling.NEAREST if pixels.shape[1] <= _WIDTH else Image.Resampling.BOX
    frame.paste(
        Image.fromarray(pixels).resize((_WIDTH, height), sharp), (_BORDER, _BORDER + _CAPTION)
    )
    ImageDraw.Draw(frame).text(
        (_BORDER, 5), f"step {step}, option {option + 1}", "white", font_size=16
    )
    return frame.quantize(64, Image.Quantize.FASTOCTREE)
